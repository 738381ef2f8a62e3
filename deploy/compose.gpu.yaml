# Gives each rank a GPU. It needs NVIDIA's container toolkit and the images of
# `./dev image --cuda`. It has not been run on a GPU.
# The capability `utility` provides the NVML library, which NCCL loads.

x-rank: &rank
  # NCCL keeps its buffers there.
  shm_size: 1gb
  ulimits: {memlock: -1}
  # So that a missing GPU is an error, and not a slow job.
  entrypoint: [croupier-train, --device, cuda]

services:
  rank0:
    <<: *rank
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu, compute, utility]}]

  rank1:
    <<: *rank
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["1"], capabilities: [gpu, compute, utility]}]
