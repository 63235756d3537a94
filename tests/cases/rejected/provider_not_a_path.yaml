dialect: {provider: my provider}
