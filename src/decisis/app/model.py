"""Joins the settings to the way in which this environment reaches a model."""

from typing import TYPE_CHECKING

from decisis.domain.access import Access, is_regional
from decisis.domain.config import ROLES, Config
from decisis.domain.redaction import Redactor
from decisis.domain.usage import regional_prices

if TYPE_CHECKING:
    from decisis.adapters.claude import Claude


def priced(config: Config, access: Access) -> Config:
    regional = regional_prices(model for model in map(config.model_for, ROLES) if is_regional(access, model))
    return config.model_copy(update={"prices": regional | config.prices})


def connect(config: Config, access: Access, redact: Redactor) -> "Claude":
    from decisis.adapters.claude import Claude
    from decisis.adapters.claude_endpoints import open_endpoint

    endpoint = open_endpoint(access, redact)
    strict = config.strict_tools if "strict_tools" in config.model_fields_set else endpoint.takes_strict_tools
    return Claude(endpoint, redact, strict_tools=strict)
