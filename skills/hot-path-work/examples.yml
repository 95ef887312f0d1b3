id: sleep-in-coroutine
valid:
  - "def wait():\n    time.sleep(1)"
  - "async def wait():\n    await asyncio.sleep(1)"
  - "async def wait():\n    def block():\n        time.sleep(1)\n    await to_thread(block)"
  - "async def wait():\n    await to_thread(lambda: time.sleep(1))"
invalid:
  - "async def wait():\n    while busy():\n        time.sleep(0.1)"
