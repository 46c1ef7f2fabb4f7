// Inputs for the benchmarks of the nodes and graphs that clean up and measure.
#pragma once

#include "nodes.hpp"

// One photo with noise, across which a few patches of another move.
Frames &fixed_camera_frames();
Frames green_of(const Frames &colour);

// Grains under a microscope, many of which touch.
Frames grain_masks();

// manuscript and depth-clean. The last gives its normals, and no cloud.
const std::vector<Job> &measuring_jobs();
Pipeline::Setup setup_of(const Job &job, const char *device, SgDevice results, int threads);
