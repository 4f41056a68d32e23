"""The two web pages: GraphiQL and the package explorer."""
