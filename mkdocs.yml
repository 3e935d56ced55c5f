site_name: gsc-cvx
site_description: Scorecards, SVMs and regressions for people who game them, solved to a proven global optimum
strict: true
use_directory_urls: false
exclude_docs: hooks/
hooks:
  - docs/hooks/pages.py
  - docs/hooks/commands.py
watch: [examples, gsc_cvx]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      # Also at the punctuation of code, so that `solve` finds `gsc.solve(problem)`.
      separator: '[\s\-,:=\[\]()"]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            line_length: 100
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            docstring_section_style: list
            # One entry may describe several parameters.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }

nav:
  - Quick start: index.md
  - Guides:
      - lender.md
      - scorecards.md
      - evaluation.md
      - deploying.md
      - audit.md
      - svm.md
      - costs.md
      - performative.md
      - regression.md
      - scikit-learn.md
      - changing-forms.md
      - pictures.md
      - cli.md
  - Lessons:
      - lessons/1_margin.md
      - lessons/2_hinge.md
      - lessons/3_relaxation.md
      - lessons/4_certificate.md
      - lessons/5_audit.md
      - lessons/6_sphere.md
      - lessons/7_lender.md
      - lessons/8_search.md
      - lessons/9_forms.md
      - lessons/10_limits.md
      - lessons/11_scorecard.md
      - lessons/12_retraining.md
      - lessons/solutions.md
  - Explanation:
      - methods.md
      - search.md
      - responses.md
      - performance.md
      - literature.md
      - experiments.md
      - limits.md
      - internals.md
  - Reference:
      - api.md
      - commands.md
      - data-files.md
      - files.md
      - certificates.md
      - certificates-sphere.md
      - catalogue.md
  - contributing.md
