"""What a study is: the model, loading from Hydra, the grid, seeds and fingerprints."""
