"""A plan's graph and its licences."""

from tests.support.indexes import release

PLAN = """query ($requirements: [String!]!) {
  resolveRequirements(requirements: $requirements, target: {python: "3.12", platform: "win32"}) {
    links { fromName toName requirement } licenses { name packageNames }
  }
}"""


def test_links_and_licences_cost_no_further_request(gateway, pypi):
    needs = ["Lib>=1", "lib[fast]", "app[a]; extra == 'all'", "unused; os_name == 'posix'"]
    pypi.publish("app", license="BSD", requires_dist=[*needs, "odd; extra == 'a'"])
    pypi.publish("lib", license="MIT", requires_dist=["fast; extra == 'fast'", "app"])
    pypi.publish("fast", {"1": release(license_expression="MIT")})
    pypi.publish("odd")
    plan = gateway.data(PLAN, requirements=["app[all]", "unused; os_name == 'posix'"])
    assert [tuple(link.values()) for link in plan["resolveRequirements"]["links"]] == [
        (None, "app", "app[all]"),
        ("app", "lib", "Lib>=1"),
        ("app", "lib", "lib[fast]"),
        ("app", "odd", "odd; extra == 'a'"),
        ("lib", "fast", "fast; extra == 'fast'"),
        ("lib", "app", "app"),
    ]
    assert [tuple(each.values()) for each in plan["resolveRequirements"]["licenses"]] == [
        ("MIT", ["fast", "lib"]),
        ("BSD", ["app"]),
        (None, ["odd"]),
    ]
    assert sorted(pypi.paths) == [f"/pypi/{name}/json" for name in ("app", "fast", "lib", "odd")]


def test_an_unsolved_plan_does_not_claim_to_bring_no_licences(gateway):
    plan = gateway.data(PLAN, requirements=["missing"])["resolveRequirements"]
    assert plan == {"links": [], "licenses": None}
