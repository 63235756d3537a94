# Each result shows what an expression gives: as its dims, its scale or its offset.
dialect: {name: awkward, imports: [math, .own]}

enums:
  Rounding: [Nearest, Down, HalfUp]

nodes:
  Ints: {abstract: true, members: {A: int, B: int}}
  Reals: {abstract: true, members: {F: double, G: double, A: int}}
  Lists: {abstract: true, members: {Xs: ints, Ys: uints, A: int, B: int}}

  Divide: {extends: Ints, results: {Q: own.show(a // b), R: own.show(a % b), T: own.show(a / b)}}
  Sum: {extends: Ints, results: {Y: own.show(a + b)}}
  Difference: {extends: Ints, results: {Y: own.show(a - b)}}
  Product: {extends: Ints, results: {Y: own.show(a * b)}}
  Signs: {extends: Ints, results: {Y: own.show(-a), Z: own.show(abs(b)), W: own.show(~a)}}
  Power: {extends: Ints, results: {Y: own.show(a ** (b % 70 - 3))}}
  Shifts: {extends: Ints, results: {Y: "own.show(a << min(b, 70))", Z: own.show(a >> b)}}
  Bits:
    extends: Ints
    results: {Y: own.show((a & b) ^ (a | 5))}
    verify: [-2**63 < a < 2**63 - 1, b != (1 << 64) - 2**64 + own.START]
  Logic:
    extends: Ints
    results: {Y: own.show(a and b or 7), Z: own.show(True + (not a) - (a < b <= 3))}
    verify: [b == 0 or a // b != 1, "a not in range(b, 2**40, 3)", "a not in range(9, b, -4)"]
  BoolIsNoDim: {extends: Ints, results: {Y: "tensor('int8', [a > 0 if b == 1 else a])"}}

  DivideReals: {extends: Reals, results: {Q: own.show(f // g), R: own.show(f % g), T: own.show(f / g)}}
  RealPower: {extends: Reals, results: {Y: own.show(float(f ** g))}}
  Round:
    extends: Reals
    results: {Y: own.show(round(f)), Z: own.show(int(f) + math.ceil(g) - math.floor(g))}
  Roots: {extends: Reals, results: {Y: own.show(math.sqrt(f) + math.log2(g))}}
  Compare:
    extends: Reals
    results:
      Y: own.show([f < a, f == a, a <= g, f != g, math.isnan(f), math.isfinite(f)])
      Z: own.show(min(f, g, 1) + max([g, f]))
    verify: [f != math.inf, g != float('-inf'), float(a) == a]
  Narrow:
    members: {F: float, Fs: floats, S: scalar}
    results: {Y: own.show(f + sum(fs)), Z: own.show(s // 2)}
    verify: [f != 0.1]

  Index: {extends: Lists, results: {Y: "own.show(xs[a])", Z: "own.show(xs.count(b))"}}
  Find: {extends: Lists, results: {Y: own.show(xs.index(a))}}
  Slices:
    extends: Lists
    results: {Y: "own.show(xs[a:b])", Z: "own.show(xs[a::b])", W: "own.show(ys[:a:-1] + xs[::2])"}
  Repeat: {extends: Lists, results: {Y: "own.show([*xs * (a % 9 - 2), *(b % 3) * list(ys), 1])"}}
  Mixed:
    extends: Lists
    results:
      Y: own.show([xs == list(xs), xs < ys, xs >= ys[:1], a in xs, b not in {1, 2}, len(set(xs))])
    verify: ["a != 1 or xs + [1]"]
  Order:
    extends: Lists
    results:
      Y: own.show([*sorted(xs), *sorted(ys, reverse=True), len({y % 3 for y in ys}), *reversed(ys)])
      Z: own.show([min(xs), max(ys, default=-1), sum(xs, 1), math.prod(ys)])
  Loops:
    extends: Lists
    results:
      Y: own.show([i + x - y for i, (x, y) in enumerate(zip(xs, ys, strict=a > 2), 1) if x if y])
      Z: own.show([xs for xs in xs for _ in range(xs % 3)] + list(map(abs, xs)))
      W: own.show(list(range(a % 11 - 5, b % 11 - 5, len(xs) - 2)))
  Lazy:
    extends: Lists
    verify: ["all(x > 1 and 6 // (x - 3) for x in xs) or any(y == 0 or 1 // (y - 1) for y in ys)"]
    results: {Y: "own.show([all(xs), any([y > 2 for y in ys])])"}
  Statements: {extends: Lists, results: {Y: "own.show(own.statements(xs, ys, limit=a % 9))"}}
  Method:
    extends: Lists
    methods: |
      def total(self, extra: int = 1) -> int:
          return sum(self.ys) + self.twice(extra)

      def twice(self, n: int) -> int:
          return math.prod([2, n])
    results: {Y: own.show(self.total() - self.total(extra=b))}

  Names:
    modes: [Max, AverageOf]
    members: {R: Rounding, N: {type: Rounding, wire: number}, K: elem_kind, S: str, Flags: bools, Words: strs}
    results:
      Y: >-
        own.show([r == "Down", r == "HALF_UP", r is Rounding.NEAREST, r == n, mode == Mode.MAX,
        r.name == "DOWN", n.value.startswith(("Ne", "H")), k in ("int8", "FLOAT32"), k != ElemKind.INT64,
        own.is_small(k), {"Down": 5}.get(r, 6), sum(flags), s in words])
      Z: >-
        own.show([len(s), s < "b", s[::-1] == "bé", "b" in s, s + s == s * 2, bool(s), s[-1:] == "b"])
      W: tensor(k, [9 % own.WIDTHS[k], len(s) % 2, int(s == "a")])
  Text:
    members: {S: str, T: str}
    results: {Y: "own.show([(s * 3).count(t), (s + t).index(t), 'bbb'.count(s * 2)])"}
    verify: [s.index(t) != 1]
  Implied:
    inputs: [X]
    members:
      Steps: {type: ints, optional: true, implied: "[first] * x.type.rank"}
      First: {type: int, optional: true, implied: "x.dims[0]"}
      R: {type: Rounding, optional: true, implied: "'Down'"}
    results: {Y: "own.show([*steps, self.steps is None, steps == (1,), r is Rounding.DOWN])"}

  Shapes:
    inputs:
      A: {shape: [batch..., n, 2], type_var: T}
      B: {shape: [batch..., _, "n // k"], type_var: T, optional: true}
      C: {shape: [m, ..., m], optional: true, elem_kinds: [int8, float32]}
    members: {K: int}
    results: {Y: {type: "tensor(None, [*batch, n, m or 0])", type_var: T}}
  Many:
    inputs:
      Xs: {variadic: true, shape: [n, ...]}
      Holes: {variadic: true, optional: true, shape: [sizes...]}
    members: {Sizes: {type: uints, optional: true}}
    results:
      Ys: {variadic: true, type: "[with_dims(x, x.dims[1:]) for x in xs]"}
      Z: own.show([n is None, len(ys), sum(hole is None for hole in holes)])
  Types:
    inputs: [A, B, {C: {optional: true}}]
    results: {Y: "broadcast(a, b, c)", Z: "own.show([a.type == b.type, a.scale is None, own.is_given(c)])"}
    verify: [a.offset != 1, y.dims != b.dims or a.elem_kind == b.elem_kind]
  Matrices:
    inputs: [A, B]
    results: {Y: "matmul(a, b)"}
  Open:
    inputs: [X]
    members: {A: int}
    results:
      Y: "with_dims(x, [None, *x.dims]) if a else unknown()"
      Z: "with_dims(y, [d + 1 for d in y.dims])"
      W: {infer: "broadcast(y, x)"}
    verify: ["y.dims[0] == 9", "y.dims[-1] != 2", y.type.rank != 4]
  FromData:
    inputs: {Shape: {elem_kinds: [int64], shape: [_]}}
    results: {Y: "tensor('int8', [d - 1 for d in shape_value(shape)])"}
