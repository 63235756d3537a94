dialect: {uses: [{defs: ., package: me}]}
