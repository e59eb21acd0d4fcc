/* The GAP8's cluster, cycle by cycle: eight cores that share L1's banks, one instruction cache and one DMA.
 *
 * A run `alone` has one core and perfect memory. That is what the Verilog of a single core can check.
 */
#include "bus.h"
#include "core.h"

/* From the SDK's simulator. Driver calls are rounded up from their instructions and their accesses to L2. */
#define L2_ACCESS_CYCLES 20
#define DMA_BYTES_PER_CYCLE 7
#define DMA_CALL_CYCLES 80
#define FORK_CYCLES 50
#define JOIN_CYCLES 50

#define L1_BANKS 16
#define CACHE_LINE_BYTES 16
#define CACHE_WAYS 4
#define CACHE_SETS (4096 / CACHE_LINE_BYTES / CACHE_WAYS)

#define ASLEEP UINT64_MAX
#define WORK_DONE 4 /* the address that a worker returns to */

static struct core cores[CLUSTER_CORES];
static uint32_t busy_workers, busy_banks;
static uint64_t now, dma_free_at, transfer_ends_at[DMA_SLOTS];
static bool alone;

static struct cache_set {
    uint32_t lines[CACHE_WAYS], oldest;
    uint64_t filled_at[CACHE_WAYS];
} cache[CACHE_SETS];

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void start_workers(uint32_t work)
{
    for (struct core *core = cores + 1; core < cores + CLUSTER_CORES; core++) {
        core->pc = work;
        core->x[A0] = devices[DEVICE_ARGUMENT];
        core->x[RA] = WORK_DONE;
        core->x[SP] = STACK_TOP(core->id);
        core->ready_at = now + FORK_CYCLES;
    }
    busy_workers = CLUSTER_CORES - 1;
}

static uint32_t device_write_cycles(uint32_t device, uint32_t value)
{
    switch (device) {
    case DEVICE_FORK: start_workers(value); return FORK_CYCLES;
    case DEVICE_JOIN: return busy_workers ? 0 : JOIN_CYCLES;
    case DEVICE_DMA_START:
        dma_free_at =
            later(dma_free_at, now + DMA_CALL_CYCLES) + devices[DEVICE_DMA_BYTES] / DMA_BYTES_PER_CYCLE;
        transfer_ends_at[value % DMA_SLOTS] = dma_free_at;
        return DMA_CALL_CYCLES;
    case DEVICE_DMA_WAIT: return later(transfer_ends_at[value % DMA_SLOTS], now + DMA_CALL_CYCLES) - now;
    default: return 1;
    }
}

static uint32_t access_device(const struct core *core, uint32_t address, bool is_store, uint32_t *value)
{
    uint32_t device = (address - DEVICES_START) / 4, cycles = 1;
    if (!is_device(address))
        fail("a core reached outside the chip's memory");
    else if (!is_store)
        *value = device == DEVICE_CORE && !alone ? core->id : devices[device];
    else if (alone || (cycles = device_write_cycles(device, *value)))
        write_device(device, *value);
    return cycles;
}

static inline uint32_t access(struct core *core, uint32_t address, uint32_t bytes, bool is_store,
                              uint32_t *value)
{
    uint8_t *memory = memory_at(address, bytes);
    uint32_t cycles = address % 4 + bytes > 4 ? 2 : 1, bank = 1u << (address / 4 % L1_BANKS);
    if (!memory)
        return access_device(core, address, is_store, value);
    if (!alone && address >= L2_START)
        cycles *= L2_ACCESS_CYCLES;
    else if (busy_banks & bank)
        return 0;
    else
        busy_banks |= bank;

    if (bytes == 4)
        is_store ? __builtin_memcpy(memory, value, 4) : __builtin_memcpy(value, memory, 4);
    else if (is_store)
        for (uint32_t at = 0; at < bytes; at++)
            memory[at] = *value >> 8 * at;
    else
        *value = memory[0] | (bytes == 2 ? memory[1] << 8 : 0);
    return cycles;
}

/* When this line can be read from the instruction cache. */
static uint64_t cached_at(uint32_t line)
{
    struct cache_set *set = &cache[line % CACHE_SETS];
    for (int way = 0; way < CACHE_WAYS; way++)
        if (set->lines[way] == line)
            return set->filled_at[way];
    uint32_t way = set->oldest++ % CACHE_WAYS;
    set->lines[way] = line;
    return set->filled_at[way] = now + L2_ACCESS_CYCLES;
}

/* A core meets the end of its work, the end of its stack and a cache miss on entering a line. */
static bool enter_line(struct core *core)
{
    if (core->pc == WORK_DONE) {
        core->ready_at = ASLEEP;
        busy_workers--;
        return false;
    }
    if (core->pc - L2_START >= L2_BYTES || core->pc % 4)
        fail("a core jumped outside its code");
    if (core->x[SP] < (core->id ? STACK_TOP(core->id - 1) : L1_START))
        fail("a core's stack overflowed");
    core->cached_line = core->pc / CACHE_LINE_BYTES;
    core->ready_at = alone ? now : cached_at(core->cached_line);
    return running && core->ready_at <= now;
}

/* The cache and the memory stay as the last run left them. */
void machine_run(uint32_t entry, int32_t step, bool run_alone)
{
    begin_run(step, alone = run_alone);
    for (uint32_t id = 0; id < CLUSTER_CORES; id++)
        cores[id] =
            (struct core){.id = id, .pc = entry, .x[SP] = STACK_TOP(id), .ready_at = id ? ASLEEP : now};
    for (; running; now++, count_cycle()) {
        /* The first turn goes round, so that no core always wins its bank. */
        uint32_t first = busy_workers ? now % CLUSTER_CORES : 0,
                 end = first + (busy_workers ? CLUSTER_CORES : 1);
        busy_banks = 0;
        for (uint32_t turn = first; turn < end; turn++) {
            struct core *core = &cores[turn % CLUSTER_CORES];
            uint32_t word;
            if (core->ready_at > now ||
                (core->pc / CACHE_LINE_BYTES != core->cached_line && !enter_line(core)))
                continue;
            __builtin_memcpy(&word, machine.l2 + (core->pc - L2_START), sizeof word);
            core->ready_at = now + execute(core, word);
        }
    }
}
