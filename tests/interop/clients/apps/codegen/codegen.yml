schema: ${GRAPHQL_URL}
documents: src/*.ts
generates:
  src/gql/:
    preset: client
    config:
      strictScalars: true
      scalars: { DateTime: string, ByteCount: number, _Any: unknown }
