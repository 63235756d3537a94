site_name: nodegen
site_dir: site
# Pages link to one another by file name, so the site also works without a server.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/_site/pages.py]
exclude_docs: /_site/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/_site/flags.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_attribute_values: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Recipes: recipes.md
  - Defining nodes:
      - definitions.md
      - generated-code.md
      - rules.md
      - testing.md
      - toolchain.md
      - versions.md
      - cpp.md
      - kernels.md
  - Graphs:
      - graph.md
      - types.md
      - running.md
      - gradients.md
      - targets.md
  - Models:
      - onnx.md
      - opsets.md
      - onnxruntime.md
      - inspecting.md
      - simplifying.md
      - pytorch.md
      - operators.md
  - performance.md
  - API reference:
      - api/nodegen.md
      - api/nodegen.graph.md
      - api/nodegen.graph.helpers.md
      - api/nodegen.graph.dims.md
      - api/nodegen.graph.queries.md
      - api/nodegen.passes.md
      - api/nodegen.onnx.md
      - api/nodegen.fx.md
      - api/nodegen.fx.provider.md
      - api/nodegen.execute.md
      - api/nodegen.testing.md
      - api/nodegen.support.md
      - api/nodegen.cli.md
      - api/nodegen.graph.abi.md
      - api/nodegen_ops.onnx.md
  - For contributors:
      - contributing.md
      - architecture.md
