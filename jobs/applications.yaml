description: The experiments of the thesis (Chachlakis 2021) on public data, at their published counts. Downloads about 4 GB.
overrides: [realizations=paper]
studies:
  - +exp=mnist_rank
  - +exp=mnist_images
  - +exp=mnist_pixels
  - +exp=uber_compression
  - +exp=uber_outliers
  - +exp=uber_anomaly
  - +exp=video_background
  - +exp=faces
  - +exp=scene_change
  - >-
    +exp=scene_change problem.path.name=cdnet_badminton problem.size=[94,144] problem.frames=220
    problem.changes=[] problem.frame_probability=0.25
  - +exp=scene_change problem.path.name=cdnet_zoom problem.size=[60,80] problem.frames=172 vars.ranks=[5,5,1]
