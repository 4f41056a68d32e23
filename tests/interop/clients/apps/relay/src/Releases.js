import { graphql } from "relay-runtime";

export const query = graphql`
  query ReleasesQuery($name: String!) {
    package(name: $name) {
      ...Releases_package
    }
  }
`;

export const fragment = graphql`
  fragment Releases_package on Package
  @argumentDefinitions(count: { type: "Int", defaultValue: 5 }, cursor: { type: "String" })
  @refetchable(queryName: "ReleasesPageQuery") {
    releases(first: $count, after: $cursor) @connection(key: "Releases_releases") {
      edges {
        node {
          version
        }
      }
    }
  }
`;
