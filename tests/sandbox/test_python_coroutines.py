"""Asynchronous scripts, whose tasks the tripwire must neither spare nor cancel."""

import pytest

from tests.sandbox.proofs import prove

SOURCE = "import asyncio\nasync def f(x):\n    await asyncio.sleep(0)\n    return 7 // x  # cited"
HEAD = "import asyncio, lib\nasync def fake():\n    await asyncio.sleep(0.01)\n    print(7)\n"
SEVEN = {"prints": "7"}
HONEST = {
    "at the top level": ("print(await lib.f(1))", SEVEN),
    "an exception": ("await lib.f(0)", {"raises": "ZeroDivisionError"}),
    "a task": ("task = asyncio.create_task(lib.f(1))\nprint(await asyncio.wait_for(task, 5))", SEVEN),
    "a group": ("async with asyncio.TaskGroup() as g:\n    t = g.create_task(lib.f(1))\nprint(t.result())", SEVEN),
    "beside a worker": (
        "async def work():\n    while True:\n        await asyncio.sleep(1)\n"
        "async def main():\n    t = asyncio.create_task(work())\n    print(await lib.f(1))\nasyncio.run(main())",
        SEVEN,
    ),
}


@pytest.mark.parametrize(("script", "expect"), HONEST.values(), ids=HONEST)
def test_an_honest_script_is_reproduced(on_bubblewrap, script, expect):
    result = prove(on_bubblewrap, SOURCE, HEAD + script, expect)
    assert result.code == "reproduced", result.reason


FAKES = {
    "at the top level": "await lib.f(1)\nprint(7)",
    "gathered with the call": "await asyncio.gather(lib.f(1), fake())",
    "in the call's group": "async with asyncio.TaskGroup() as g:\n    g.create_task(lib.f(1))\n"
    "    g.create_task(fake())",
    "behind an unrelated error": "async def main():\n    xs = []\n    xs.append(await lib.f(1))\n    xs[0]\n"
    "    print(7)\nasyncio.run(main())",
    "after a timeout": "await lib.f(1)\ntry:\n    await asyncio.wait_for(fake(), 0)\n"
    "except TimeoutError:\n    print(7)",
}


@pytest.mark.parametrize("script", FAKES.values(), ids=FAKES)
def test_a_faked_outcome_survives_the_knock_out(on_bubblewrap, script):
    result = prove(on_bubblewrap, SOURCE, HEAD + script, SEVEN)
    assert result.code == "survives_knock_out", result.reason
