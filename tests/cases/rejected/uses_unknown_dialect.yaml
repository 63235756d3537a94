dialect: {uses: [onxx]}
