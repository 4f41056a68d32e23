"""Shorthand for tests of resolutions."""

from tests.support.indexes import release

LINUX = {"python": "3.12", "platform": "manylinux_2_36_x86_64"}
PI = {"preset": "RPI_BOOKWORM_ARMV7"}

PLAN = """query (
  $requirements: [String!]!, $target: InstallTargetInput!,
  $publishedBefore: DateTime, $allowSourceBuilds: Boolean! = true
) {
  resolveRequirements(
    requirements: $requirements, target: $target,
    publishedBefore: $publishedBefore, allowSourceBuilds: $allowSourceBuilds
  ) {
    isSolved isComplete explanation notes downloadSize knownAptDependencies
    requirementsTxt pylockToml conflicts { requirement requiredBy { purl } }
    entries {
      release { packageName version } file { filename source }
      extras requiredByNames needsBuild dependenciesKnown
    }
  }
}"""


def publish(pypi, name, requirements_by_version):
    releases = {v: release(requires_dist=needs) for v, needs in requirements_by_version.items()}
    pypi.publish(name, releases)


def ask_plan(gateway, *requirements, target=LINUX, **variables):
    """The whole response."""
    return gateway.ask(PLAN, requirements=requirements, target=target, **variables)


def plan(gateway, *requirements, **variables):
    response = ask_plan(gateway, *requirements, **variables)
    assert response.keys() == {"data"}, response
    return response["data"]["resolveRequirements"]


def picks(found):
    return {e["release"]["packageName"]: e["release"]["version"] for e in found["entries"]}
