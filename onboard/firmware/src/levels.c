/* The table that evens out a frame's exposure: 255 v^2 / (v^2 + mean^2), as in training. */
#include "engine.h"
#include "kernels.h"

struct levels_job {
    struct workspace *workspace;
    uint32_t words, mean;
    uint32_t sums[CLUSTER_CORES];
};

static void sum_share(void *argument)
{
    struct levels_job *job = argument;
    uint32_t core = platform_core();
    uint32_t first = share_start(job->words, core), end = share_start(job->words, core + 1);
    if (first < end)
        job->sums[core] += kernel_sum(job->workspace->scratch + first, end - first);
}

static void tabulate_share(void *argument)
{
    const struct levels_job *job = argument;
    for (uint32_t value = platform_core(); value < 256; value += CLUSTER_CORES) {
        uint32_t divisor = value * value + job->mean * job->mean;
        job->workspace->levels[value] = (255 * value * value + divisor / 2) / divisor;
    }
}

void prepare_levels(const struct engine *engine)
{
    struct levels_job job = {.workspace = engine->workspace};
    int32_t pixels = model.frame_rows * model.frame_columns;
    int32_t piece_bytes = lesser(model.scratch_bytes, DMA_MAX_BYTES);
    uint32_t sum = 0;

    for (int32_t done = 0; done < pixels; done += piece_bytes) {
        job.words = lesser(piece_bytes, pixels - done) / 4;
        platform_dma_to_l1(0, job.workspace->scratch, engine->frame + done, 4 * job.words);
        platform_dma_wait(0);
        platform_fork(sum_share, &job);
    }
    for (int core = 0; core < CLUSTER_CORES; core++)
        sum += job.sums[core];
    job.mean = greater(sum / pixels, model.darkest_mean);
    platform_fork(tabulate_share, &job);
}
