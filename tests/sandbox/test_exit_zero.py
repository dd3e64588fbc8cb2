"""Status 0 is also what a script gives for doing nothing, so only an exit that needs the cited code counts."""

import pytest

from tests.sandbox.proofs import prove

TOOL = """
    import sys
    def main():
        print("error: no such file")
        return 0  # cited
    def leave():
        sys.exit()
    if __name__ == "__main__":
        sys.exit(main())
"""
SCRIPTS = {
    "sys.exit(lib.main())": "reproduced",
    "status = lib.main()\nraise SystemExit(status)": "reproduced",
    "runpy.run_path('lib.py', run_name='__main__')": "reproduced",
    "lib.main()": "survives_knock_out",
    "lib.main()\nsys.exit(0)": "survives_knock_out",
    "if lib.main() == 0:\n    sys.exit(0)": "survives_knock_out",
    "status = 0\nlib.main()\nsys.exit(status)": "survives_knock_out",
    "lib.main()\nlib.leave()": "survives_knock_out",
    "try:\n    sys.exit(lib.main())\nexcept SystemExit:\n    pass": "survives_knock_out",
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_an_exit_with_status_0(on_bubblewrap, script):
    result = prove(on_bubblewrap, TOOL, f"import lib, runpy, sys\n{script}", {"exits": 0})
    assert result.code == SCRIPTS[script], result.reason


def test_running_off_the_end_is_told_what_to_do(on_bubblewrap):
    assert (
        "exit with what the call returns" in prove(on_bubblewrap, TOOL, "import lib\nlib.main()", {"exits": 0}).reason
    )
