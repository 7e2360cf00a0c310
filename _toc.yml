format: jb-book
root: index
parts:
  - caption: Start here
    chapters:
      - file: guide/own_data
      - file: papers
      - file: glossary
      - file: notation
      - file: scorecard
      - file: errata
  - caption: Clusterwise regression (Orujov)
    chapters:
      - file: orujov/introduction
      - file: orujov/estimator
      - file: orujov/targets
      - file: orujov/vote
      - file: orujov/selection
      - file: orujov/random_data
      - file: orujov/subsample_size
      - file: orujov/averaging
      - file: orujov/window
      - file: orujov/design_rules
      - file: orujov/design
      - file: orujov/replicate_law
      - file: orujov/optimisers
      - file: orujov/contamination
      - file: orujov/real_data
      - file: orujov/discussion
      - file: orujov/later
      - file: orujov/implementation
      - file: orujov/optimiser_tables
      - file: orujov/ablations
      - file: orujov/computing
      - file: orujov/equal_time
  - caption: Exact k-means (Raykov and Little)
    chapters:
      - file: scaffolds/introduction
      - file: scaffolds/graphs
      - file: scaffolds/recurrence
      - file: scaffolds/support
      - file: scaffolds/coverage_theory
      - file: scaffolds/coverage
      - file: scaffolds/moons
      - file: scaffolds/uci
      - file: scaffolds/split_merge
      - file: scaffolds/posterior
      - file: scaffolds/discussion
      - file: scaffolds/unknown_k
      - file: scaffolds/controls
      - file: scaffolds/generator
      - file: scaffolds/geometry
  - caption: Beyond the papers
    chapters:
      - file: guide/default_fit
      - file: guide/default_evidence
      - file: guide/counts_and_subjects
      - file: guide/true_coverage
      - file: guide/maps
  - caption: Manual
    chapters:
      - file: commands
      - file: api
      - file: building
      - file: performance
      - file: citing
      - file: maintaining
      - file: bibliography
