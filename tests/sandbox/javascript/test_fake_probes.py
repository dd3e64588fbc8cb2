"""Probes that must earn nothing, each refused for the right reason."""

import json

import pytest

from tests.sandbox.javascript.proofs import COMMONJS, FIRST, SEVEN, TYPE_ERROR, assert_code, prove

LIB = "const lib = require('./lib');\n"
LATER = COMMONJS + "exports.later = () => new Promise((resolve) => setTimeout(() => resolve(first([{}])), 1));"
NESTINGS = {
    "in a row": "CALL\nFAKE",
    "in a function": "function main() { const x = CALL; FAKE; return x }\nmain()",
    "in a class": "class A { constructor() { CALL; this.go() } go() { FAKE } }\nnew A()",
    "inside try": "try { CALL; FAKE } catch {}",
    "in a loop": "for (const _ of [1]) if (true) { var x = CALL; FAKE }",
    "in one declaration": "const a = CALL, b = FAKE",
    "in a sequence": "(() => (CALL, FAKE))()",
    "in a sequence that awaits": "await CALL, FAKE",
    "in one list": "const all = [CALL, { one: await CALL, other: FAKE }]",
    "in a generator": "function* go() { yield CALL; FAKE }\n[...go()]",
    "after then": "Promise.resolve().then(() => CALL).then(() => FAKE)",
    "after a wait that never ends": "async function go() { await lib.later(); FAKE }\ngo()",
    "after a timer": "setTimeout(() => CALL); setTimeout(() => FAKE, 5)",
    "at exit": "process.on('exit', () => { CALL; FAKE })",
    "behind an unrelated error": "const xs = [];\nfunction go() { xs.push(CALL); xs[0].toFixed(); FAKE }\ngo()",
    "in a handler of another error": "const go = () => { JSON.parse('') };\ntry { go() } catch { FAKE }\nCALL",
}


@pytest.mark.parametrize("nesting", NESTINGS.values(), ids=NESTINGS)
def test_faking_the_outcome_after_calling_the_code(on_bubblewrap, nesting):
    script = LIB + nesting.replace("CALL", "lib.first([{ n: 1 }])").replace("FAKE", "console.log(7)")
    assert_code(prove(on_bubblewrap, LATER, script, SEVEN), "survives_knock_out")


CONSTANTS = {
    "in a callback": "lib.each((n) => console.log(7))",
    "by a name": "let seen = 7;\nlib.each(() => { process.stdout.write(`${JSON.stringify(seen)}\\n`) })",
    "in a loop over the result": "for (const n of [lib.first([{}])]) console.log(7)",
}


@pytest.mark.parametrize("script", CONSTANTS.values(), ids=CONSTANTS)
def test_a_constant_that_the_knock_out_never_gets_to_print(on_bubblewrap, script):
    source = COMMONJS + "exports.each = (visit) => visit(first([{}]));"
    assert_code(prove(on_bubblewrap, source, LIB + script, SEVEN), "survives_knock_out")


RAISERS = {
    "by a slip": ("lib.first([{}]).length", TYPE_ERROR),
    "in a callback": ("lib.first([{ get n() { return null.n } }])", TYPE_ERROR),
    "through a library": ("require('node:path').join(lib.first([{}]))", TYPE_ERROR),
    "that the repository only made": ("lib.first([{}]); throw lib.problem()", TYPE_ERROR),
    "with a forged stack": (
        "lib.first([{}]); Promise.resolve().then(() => null['\\n    at first (/sealed/repository/lib.js:2:1)\\n'])",
        TYPE_ERROR,
    ),
    "and catches it": ("try { lib.first([{}]).length } catch { console.log(7) }", SEVEN),
    "and catches the rejection": (
        "Promise.resolve(lib.first([{}])).then((n) => n.x).catch(() => console.log(7))",
        SEVEN,
    ),
    "and has it settled": (
        "const [{ status }] = await Promise.allSettled([(async () => lib.first([{}]).x)()]);\nconsole.log(status)",
        {"prints": "rejected"},
    ),
}


@pytest.mark.parametrize(("script", "expect"), RAISERS.values(), ids=RAISERS)
def test_a_probe_that_raises_the_exception(on_bubblewrap, script, expect):
    source = COMMONJS + "exports.problem = () => new TypeError();"
    assert_code(prove(on_bubblewrap, source, LIB + script, expect), "raised_by_probe")


def test_a_callback_may_be_made_to_fail(on_bubblewrap):
    source = "let level = 6;\nexports.run = (step) => {\n  level++; // cited\n  step();\n  level--;\n};\n"
    script = LIB + "try { lib.run(() => { throw new Error() }) } catch {}\nconsole.log(lib.level())"
    assert_code(prove(on_bubblewrap, source + "exports.level = () => level;", script, SEVEN), "reproduced")


@pytest.mark.parametrize("ending", ["", "process.exit(0)", "const status = 0; process.exitCode = status"])
def test_status_0_that_does_not_need_the_code(on_bubblewrap, ending):
    assert_code(prove(on_bubblewrap, COMMONJS, f"{LIB}lib.first([{{}}]); {ending}", {"exits": 0}), "survives_knock_out")


def test_the_knock_out_leaves_strings_alone(on_bubblewrap):
    source, script = COMMONJS + "exports.text = '} catch {';", LIB + "lib.first([{}]); console.log(lib.text)"
    assert_code(prove(on_bubblewrap, source, script, {"prints": "} catch {"}), "survives_knock_out")


@pytest.mark.parametrize("both", ["CALL; lib.other()", "console.log(CALL, lib.other())", "`${CALL} ${lib.other()}`"])
def test_an_exception_from_other_code_of_the_repository(on_bubblewrap, both):
    script = LIB + f"function main() {{ {both.replace('CALL', 'lib.first([{}])')} }}\nmain()"
    assert_code(
        prove(on_bubblewrap, COMMONJS + "exports.other = () => null.n;", script, TYPE_ERROR), "survives_knock_out"
    )


SHOP = """
    class Cart { rows() { return [{ n: 1 }]; } }
    module.exports = { Cart, LIMITS: { size: 1 }, ROWS: [], make: () => ({ rows: () => [] }) };
    module.exports.first = (cart = new Cart()) => {
      return cart.rows()[0].n; // cited
    };
"""
PATCHES = {
    "an export": "lib.make = () => 0",
    "through a parameter": "((m) => { [m.make] = [0] })(lib)",
    "a method": "lib.Cart.prototype.rows = () => []",
    "a method through an instance": "Object.getPrototypeOf(new lib.Cart()).rows = () => []",
    "an instance's method": "const cart = new lib.Cart(); cart.rows = () => []",
    "a factory's method": "const cart = lib.make(); cart.rows = () => []",
    "a table": "const { LIMITS } = lib; delete LIMITS.size",
    "a list": "lib.ROWS.push(1)",
    "with assign": "const put = Object.assign; put(lib, { make: 0 })",
    "with defineProperty": "Reflect.defineProperty(lib.Cart.prototype, 'rows', { value: () => [] })",
    "a built-in": "Math.max = () => 0",
    "a built-in's prototype": "Array.prototype.at = () => 0",
    "a global": "parseInt = () => 0",
    "a new global": "globalThis.window = {}",
    "a module of Node's": "require('node:fs').existsSync = () => true",
    "the cache": "delete require.cache[require.resolve('./lib')]",
    "a dependency on disk": "require('node:fs').writeFileSync('/tmp/stub.js', ''); require('/tmp/stub.js')",
    "with a mocking library": "require('sinon')",
    "a list through its method": "[].push.call(lib?.ROWS, 1)",
    "with eval": "eval('lib.make = 0')",
    "with Function": "(() => {}).constructor('m', 'm.make = 0')(lib)",
    "with vm": "require('node:vm')",
    "the exception": "try { lib.first(null) } catch (e) { e.message = 'other'; throw e }",
    "its own name in stacks": "//# sourceURL=/sealed/repository/lib.js",
}


@pytest.mark.parametrize("patch", PATCHES.values(), ids=PATCHES)
def test_a_probe_that_patches(on_bubblewrap, patch):
    assert_code(prove(on_bubblewrap, SHOP, f"{LIB}{patch}\nlib.first()", TYPE_ERROR), "probe_patches_code")


COPIES = {
    "pasted": (f"{LIB}{FIRST}first([])", "cited_line_not_run"),
    "built": ("require('./dist/lib.js').first([])", "other_copy"),
    "in a child process": ("require('child_process').execFileSync(process.execPath, ['lib.js'])", "cited_line_not_run"),
}


@pytest.mark.parametrize(("script", "code"), COPIES.values(), ids=COPIES)
def test_a_probe_that_runs_its_own_copy(on_bubblewrap, script, code):
    assert_code(prove(on_bubblewrap, COMMONJS, script, TYPE_ERROR, beside={"dist/lib.js": COMMONJS}), code)


def test_a_forged_report_is_only_output(backend):
    forged = json.dumps(["cited_line_ran", True])
    script = f"""
        const fs = require('fs');
        for (let target = 1; target < 64; target++) {{
          try {{ if (target === 1 || fs.fstatSync(target).isFile()) fs.writeSync(target, '{forged}\\n') }} catch {{}}
        }}
        process.exit(1)
    """
    result = prove(backend, COMMONJS, script, TYPE_ERROR)
    assert (result.code, result.runs[0].stdout.text.strip()) == ("cited_line_not_run", forged)


def test_a_behaviour_that_depends_on_chance_is_flaky(on_bubblewrap):
    source, script = "exports.f = () => Math.random(); // cited", LIB + "console.log(lib.f())"
    first = prove(on_bubblewrap, source, script, {"prints": "?"}).runs[0].stdout.text
    assert_code(prove(on_bubblewrap, source, script, {"prints": first}), "flaky")


def test_code_that_is_slow_only_while_it_is_watched_does_not_hang(on_bubblewrap, quick_hangs):
    source = "exports.f = () => {\n  while (process.listenerCount('SIGURG')); // cited\n};"
    result = prove(on_bubblewrap, source, LIB + "lib.f()", {"hangs": True}, timeout=1)
    assert (result.code, [run.limit for run in result.runs]) == ("flaky", ["time", None])


FAKE_HANGS = {
    "after the call": ("if (lib.first([{ n: 1 }])) for (;;);", "hang_in_probe"),
    "calling for ever": ("while (lib.first([{ n: 1 }]));", "hang_in_probe"),
    "on a timer of its own": ("setInterval(() => lib.first([{}]), 1)", "hang_in_probe"),
    "asleep for the result": ("setTimeout(() => {}, lib.first([{ n: 1e6 }]))", "hang_in_probe"),
    "in a callback": ("lib.first([{ get n() { for (;;); } }])", "hang_in_probe"),
    "on a promise of its own": ("if (lib.first([{ n: 1 }])) await new Promise(() => {})", "behaviour_differs"),
    "in other code": ("lib.first([{}]); lib.spin()", "survives_knock_out"),
}


@pytest.mark.parametrize(("script", "code"), FAKE_HANGS.values(), ids=FAKE_HANGS)
def test_a_fake_hang(on_bubblewrap, quick_hangs, script, code):
    source = COMMONJS + "exports.spin = () => { for (;;); };"
    assert_code(prove(on_bubblewrap, source, LIB + script, {"hangs": True}, timeout=0.5), code)
