schema: ${GRAPHQL_URL}
documents: src/*.ts
generates:
  src/gql/:
    preset: client
    config:
      scalars: { DateTime: string, ByteCount: number, DownloadCount: number }
