import { addTypenameSelectionDocumentTransform } from "@graphql-codegen/client-preset";

export default {
  schema: process.env.GRAPHQL_URL,
  documents: "src/*.{ts,graphql}",
  generates: {
    "src/gql/": {
      preset: "client",
      presetConfig: { persistedDocuments: true },
      // A client's cache needs `__typename`, and can no longer add it to the text itself.
      documentTransforms: [addTypenameSelectionDocumentTransform],
      config: { scalars: { DateTime: "string", ByteCount: "number", DownloadCount: "number" } },
    },
  },
};
