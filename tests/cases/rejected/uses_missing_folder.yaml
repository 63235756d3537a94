dialect: {uses: [{defs: nowhere, package: me}]}
