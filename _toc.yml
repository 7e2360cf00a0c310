format: jb-book
root: index
parts:
  - caption: Start here
    chapters:
      - file: papers
      - file: scorecard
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
      - file: orujov/implementation
      - file: orujov/optimiser_tables
      - file: orujov/ablations
      - file: orujov/computing
      - file: orujov/equal_time
  - caption: Manual
    chapters:
      - file: bibliography
