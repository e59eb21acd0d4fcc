/* Puts the RI5CY core's Verilog behind the emulator's interface, with memory that answers in one cycle. */
#include "Vriscv_core.h"

extern "C" {
#include "bus.h"
}

static uint32_t access(uint32_t address, bool is_store, uint32_t lanes, uint32_t value)
{
    uint8_t *memory = memory_at(address & ~3u, 4);
    uint32_t word = 0;
    if (memory) {
        for (int lane = 0; lane < 4; lane++) {
            if (is_store && lanes >> lane & 1)
                memory[lane] = value >> 8 * lane;
            word |= uint32_t(memory[lane]) << 8 * lane;
        }
    } else if (!is_device(address)) {
        fail("the core reached outside the chip's memory");
    } else if (is_store) {
        write_device((address - DEVICES_START) / 4, value);
    } else {
        word = devices[(address - DEVICES_START) / 4];
    }
    return word;
}

static void tick(Vriscv_core &core)
{
    bool fetching = core.instr_req_o, moving = core.data_req_o;
    uint32_t instruction = fetching ? access(core.instr_addr_o, false, 0, 0) : 0;
    uint32_t data = moving ? access(core.data_addr_o, core.data_we_o, core.data_be_o, core.data_wdata_o) : 0;
    core.clk_i = 1;
    core.eval();
    core.instr_rvalid_i = fetching;
    core.instr_rdata_i = instruction;
    core.data_rvalid_i = moving;
    core.data_rdata_i = data;
    core.clk_i = 0;
    core.eval();
}

extern "C" void machine_run(uint32_t entry, int32_t step, bool)
{
    Vriscv_core core;
    core.boot_addr_i = entry;
    core.clock_en_i = core.fetch_enable_i = core.instr_gnt_i = core.data_gnt_i = 1;
    for (int level : {1, 0, 1}) {
        core.rst_ni = level;
        core.eval();
    }
    for (begin_run(step, true); running; count_cycle())
        tick(core);
    core.final();
}
