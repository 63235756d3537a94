nodes:
  A: {verify: ['__import__("os")']}
