from datetime import date

from decisis.knowledge.prompts import stamped


def test_doctor_flags_a_stamp_from_another_model_and_passes_over_an_empty_one(decisis, repo):
    prompts = {"verifier": stamped("Doubt it.", "claude-opus-5-6", date(2026, 12, 1)), "contract": "No stamp."}
    repo.commit({f".decisis/prompts/{name}.md": text for name, text in prompts.items()})

    other = decisis("doctor", "-C", repo.path)
    same = decisis("doctor", "-C", repo.path, DECISIS_ROLES="verifier: {model: claude-opus-5-6}")

    assert (other.code, same.code) == (2, 0)
    assert "The verifier prompt was validated on claude-opus-5-6, but runs on claude-sonnet-5-6." in other.out
    assert "prompt" not in same.out
