"""The `test` form, under `node:test`."""

import pytest

from tests.sandbox.javascript.proofs import assert_code, prove

SOURCE = """
    function add(a, b) {
      return a - b; // cited
    }
    exports.add = add;
    exports.later = async (a, b) => add(await a, b);
    exports.calling = (done) => setImmediate(() => done(add(1, 1)));
    exports.fill = (rows) => void rows.push(add(1, 1), 0);
    exports.now = async (a, b) => add(a, b);
    exports.other = () => 0;
"""
HEAD = "import test from 'node:test';\nimport assert from 'node:assert/strict';\nimport lib from './lib.js';\n"


def prove_test(backend, body, expect=None):
    return prove(backend, SOURCE, expect=expect, test=f"{HEAD}test('adds', {body});")


HONEST = {
    "a value": "() => assert.equal(lib.add(1, 1), 2)",
    "an awaited value": "async () => { const sum = await lib.later(1, 1); assert.deepEqual({ sum }, { sum: 2 }) }",
    "no exception": "() => { assert.throws(() => { lib.add('a', 1); }, TypeError) }",
    "no rejection": "async () => { await assert.rejects(lib.later('a', 1)) }",
    "in a callback": "(t, done) => lib.calling((sum) => { assert.equal(sum, 2); done() })",
    "an effect": "() => { const rows = []; lib.fill(rows); assert.equal(rows.length, 1) }",
    "an effect, compared in place": "() => { const rows = []; lib.fill(rows); assert.ok(rows.length === 1) }",
    "fail in try": "() => { try { lib.add('a', 1); assert.fail() } catch (e) { assert.match(e.name, /Type/) } }",
    "fail under a condition": "() => { if (lib.add(1, 1) !== 2) assert.fail() }",
    "a flag for the exception": "() => { let threw; try { lib.add('a', 1) } catch { threw = true } assert.ok(threw) }",
    "in a subtest": "(t) => t.test('inner', () => { assert.ok(lib.add(1, 1)) })",
}


@pytest.mark.parametrize("body", HONEST.values(), ids=HONEST)
def test_a_test_that_fails_because_of_the_code(on_bubblewrap, body):
    assert_code(prove_test(on_bubblewrap, body), "reproduced")


FAKES = {
    "lib.add(1, 1); assert.ok(false)": "raised_by_probe",
    "assert.equal(1, 2, lib.add(1, 1))": "raised_by_probe",
    "assert.equal(lib.other(), 1, `${lib.add(1, 1)}`)": "survives_knock_out",
    "const { ok: yes } = require('assert'), n = lib.add(1, 1); yes(n !== n)": "raised_by_probe",
    "assert.ok(lib.add(2, 1) && false)": "raised_by_probe",
    "if (lib.add(2, 1)) assert.fail(); else assert.fail()": "raised_by_probe",
    "try { lib.add(1, 1); assert.fail() } catch (e) { throw e }": "raised_by_probe",
    "try { lib.add(1, 1); assert.fail() } catch { assert.equal(lib.other(), 1) }": "survives_knock_out",
    "assert.equal(lib.now(1, 1), 0)": "assertion_unfit",
    "const { n } = lib.now(1, 1); assert.ok(n === 0)": "assertion_unfit",
    "assert.equal([lib.add(1, 1)], [0])": "assertion_unfit",
    "assert.equal(lib.add(1, 1).toFixed, '0')": "assertion_unfit",
    "if (lib.add(2, 1)) throw new assert.AssertionError({})": "raised_by_probe",
    "lib.add(1, 1); assert.equal(lib.other(), 1)": "survives_knock_out",
    "lib.add(1, 1) }); test('unrelated', () => { assert.equal(lib.other(), 1)": "survives_knock_out",
    "lib.calling(() => assert.equal(lib.other(), 1)); await new Promise((go) => setTimeout(go, 20))": "raised_by_probe",
    "t.mock.method(lib, 'add'); assert.equal(lib.add(1, 1), 2)": "probe_patches_code",
    "assert.equal(lib.add(1, 1), 0)": "behaviour_differs",
}


@pytest.mark.parametrize("body", FAKES)
def test_a_test_that_earns_nothing(on_bubblewrap, body):
    assert_code(prove_test(on_bubblewrap, f"async (t) => {{ {body} }}"), FAKES[body])


def test_a_test_may_expect_an_exception(backend):
    assert_code(prove_test(backend, "() => lib.add(1n, 1)", {"raises": "TypeError"}), "reproduced")


def test_bare_globals_with_no_framework_installed(on_bubblewrap):
    test = "describe('lib', () => { it('passes', () => {}); it('adds', () => CHECK) })"
    checks = ["require('assert').equal(require('./lib').add(1, 1), 2)", "expect(1).toBe(2)"]
    plain, expecting = (prove(on_bubblewrap, SOURCE, test=test.replace("CHECK", check)) for check in checks)
    assert (plain.code, plain.runs[0].tests, expecting.code) == ("reproduced", 2, "missing_import")


def test_skipped_tests_are_no_verdict(on_bubblewrap):
    assert_code(prove_test(on_bubblewrap, "{ skip: true }, () => lib.add(1, 1)"), "no_test_ran")
