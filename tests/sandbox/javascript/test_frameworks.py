"""The `test` form under a repository's own Vitest or Jest, and decorators under its own TypeScript."""

import pytest

from tests.sandbox.javascript.installed import Installed
from tests.sandbox.javascript.proofs import SEVEN, TYPE_ERROR, assert_code, prove

SOURCE = """
    import { zero } from '@lib/zero';
    type Pair = [
      number, number,
    ];
    export function add(pair: Pair): number {
      return pair[0] - pair[1] + zero; // cited
    }
"""
# The packages, the test's first line, and a configuration whose alias the source needs.
FRAMEWORKS = {
    "vitest": (
        ("vitest@3.2.4", "vite@6.3.5"),
        "import { expect, test } from 'vitest';",
        {"vitest.config.ts": "export default { resolve: { alias: { '@lib': `${__dirname}/src` } } };"},
    ),
    "jest": (
        ("jest@29.7.0",),
        "",
        {"jest.config.js": "module.exports = { moduleNameMapper: { '^@lib/(.*)': '<rootDir>/src/$1' } };"},
    ),
}


@pytest.fixture(params=FRAMEWORKS)
def prove_test(request, on_bubblewrap):
    packages, head, config = FRAMEWORKS[request.param]
    tree = {"path": "src/lib.ts", "beside": {"src/zero.ts": "export const zero = 0;", **config}}

    def proved(body, expect=None, **fields):
        test = f"{head}\nimport {{ add }} from './src/lib';\ntest('adds', () => {{ {body} }});"
        return prove(on_bubblewrap, SOURCE, expect=expect, test=test, installed=Installed(*packages), **tree, **fields)

    return proved


def test_a_failing_test_is_reproduced_and_passes_with_the_fix(prove_test):
    fix = "if (!pair.length) throw new RangeError();"
    result = prove_test("expect(() => { add([]); }).toThrow(RangeError)", suggestion=fix)
    assert (result.code, result.runs[0].tests, result.fix.outcome) == ("reproduced", 1, "fixes"), result.reason


def test_an_exception_has_the_line_of_the_source(prove_test):
    site = prove_test("add(null)", {**TYPE_ERROR, "message": "another"}).runs[0].raised.site
    assert (site.path, site.line) == ("src/lib.ts", 7)


def test_a_package_that_the_code_does_without_is_noted(prove_test):
    result = prove_test("const name = 'absent'; return import(name).catch(() => expect(add([1, 1])).toBe(2))")
    assert "absent" in result.runs[0].not_found, result.reason


def test_a_test_that_always_fails(prove_test):
    assert_code(prove_test("expect(add([2, 1]) && false).toBe(true)"), "raised_by_probe")


@pytest.mark.parametrize("prove_test", ["jest"], indirect=True)
def test_a_plain_value_taken_for_a_promise(prove_test):
    assert_code(prove_test("return expect(add([1, 1])).resolves.toBe(0)"), "assertion_unfit")


@pytest.mark.parametrize("mocking", ["vi.mock('./lib')", "jest.spyOn(Math, 'max')", "const { useFakeTimers } = vi"])
def test_mocking(on_bubblewrap, mocking):
    result = prove(on_bubblewrap, "exports.n = 1; // cited", test=f"test('n', () => {{ {mocking} }})")
    assert_code(result, "probe_patches_code")


def test_a_framework_that_the_sandbox_lacks(on_bubblewrap):
    result = prove(on_bubblewrap, "exports.n = 1; // cited", test="import { test } from 'vitest';")
    assert (result.code, "`vitest`" in result.reason) == ("missing_import", True)


def test_decorator_metadata(on_bubblewrap):
    source = """
        class Part { n = 7; }
        const injected = (_: object) => {};
        @injected
        export class Whole {
          constructor(public part: Part) {} // cited
        }
    """
    script = """
        import 'reflect-metadata';
        import { Whole } from './lib';
        const [Part] = Reflect.getMetadata('design:paramtypes', Whole);
        console.log(new Whole(new Part()).part.n);
    """
    beside = {"tsconfig.json": '{"compilerOptions": {"experimentalDecorators": true, "emitDecoratorMetadata": true}}'}
    installed = Installed("typescript@5.6.3", "reflect-metadata@0.2.2")
    assert_code(
        prove(on_bubblewrap, source, script, SEVEN, path="lib.ts", beside=beside, installed=installed), "reproduced"
    )
