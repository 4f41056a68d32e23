import type { ResultOf } from "@graphql-typed-document-node/core";
import { graphql } from "./gql";

const Files = graphql(`
  query Files($name: String!) {
    package(name: $name) {
      latestRelease {
        files {
          source
          size
          uploadedAt
        }
      }
    }
  }
`);

export function describe(data: ResultOf<typeof Files>) {
  // @ts-expect-error An unknown package is null.
  data.package.latestRelease;
  return data.package?.latestRelease?.files?.map((file) => {
    const size: number | null | undefined = file.size;
    const uploadedAt: string | null | undefined = file.uploadedAt;
    // @ts-expect-error The query does not ask for it.
    file.filename;
    return [`${file.source}` satisfies "PYPI" | "PIWHEELS", size, uploadedAt];
  });
}
