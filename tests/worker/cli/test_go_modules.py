"""Go environments, from the real module proxy."""

from tests.repository import write
from tests.worker.projects import proof, proved

FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.25.0\n\nrequire github.com/google/go-cmp v0.6.0\n"
    "require example.com/rates v0.0.0\n\nreplace example.com/rates => ./rates\n",
    "go.sum": "github.com/google/go-cmp v0.6.0 h1:ofyhxvXcZhMsU5ulbFiLKl/XBFqE1GSq7atu8tAmTRI=\n"
    "github.com/google/go-cmp v0.6.0/go.mod h1:17dUlkBOakJ0+DkrSSNjCkIjxS6bF9zb3elmeNGIjoY=\n",
    "rates/go.mod": "module example.com/rates\n\ngo 1.21\n",
    "rates/rates.go": 'package rates\n\nimport "github.com/google/go-cmp/cmp"\n\nvar None = cmp.Diff(1, 1)\n',
    "shop.go": 'package shop\n\nimport "example.com/rates"\n\nfunc First() byte { return rates.None[0] }\n',
}
FIRST = {
    "script": 'package main\nimport "example.com/shop"\nfunc main() { shop.First() }',
    "expect": {"crashes": "index out of range"},
}


def test_a_module_gets_its_go_and_its_modules(repo):
    write(repo, FILES)
    evidence = proved(repo, "shop.go", 5, FIRST)
    assert (evidence["runtime"][:8], evidence["environment"]["packages"]) == (
        "Go 1.25.",
        {"github.com/google/go-cmp": "v0.6.0"},
    )


def test_only_the_users_proxy_is_asked_and_never_a_modules_own_host(repo, public):
    write(repo, FILES | {"go.mod": f"{FILES['go.mod']}// {public.port}\n"})
    said = proof(repo, "shop.go", 5, FIRST, GOPROXY=f"{public.url},direct")
    assert (said["outcome"], "GOPROXY" in said["reason"]) == ("inconclusive", True), said["reason"]
    assert public.asked_for("go-cmp")
