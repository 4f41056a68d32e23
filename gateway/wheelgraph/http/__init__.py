"""The GraphQL route and the others that the app serves."""
