id: mutated-default
valid:
  - "def add(item, to=None):\n    to.append(item)"
  - "def add(item, to=[]):\n    to = list(to)\n    to.append(item)"
  - "def add(item, to=[]):\n    other.append(to)"
  - "def look_up(key, cache={}):\n    cache.update(load(key))"
invalid:
  - "def add(item, to=[]):\n    to.append(item)"
  - "def send(self, headers: dict = {}):\n    if self.token:\n        headers.update(auth=self.token)"
