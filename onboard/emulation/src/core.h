/* One RI5CY core: RV32IM, the GAP8 instructions of xpulp.h, and the cycles that its pipeline takes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { JUMP_CYCLES = 2, TAKEN_BRANCH_CYCLES = 3, HIGH_PRODUCT_CYCLES = 5, DIVISION_CYCLES = 3 };
enum { RA = 1, SP = 2, A0 = 10 };

struct core {
    uint32_t x[32], pc;
    struct {
        uint32_t start, last, count;
    } loops[2];
    uint32_t just_loaded, just_written; /* a bit for each register */
    uint32_t id, cached_line;
    uint64_t ready_at;
};

/* The cluster supplies these. An access returns its cycles, or 0 if it has to be tried again. */
static inline uint32_t access(struct core *core, uint32_t address, uint32_t bytes, bool is_store,
                              uint32_t *value);
static void fail(const char *fault);

static uint32_t unknown(void)
{
    fail("a core met an instruction that the emulator does not know");
    return 0;
}

static inline uint32_t arithmetic(uint32_t funct3, bool alternate, uint32_t a, uint32_t b)
{
    switch (funct3) {
    case 0: return alternate ? a - b : a + b;
    case 1: return a << (b & 31);
    case 2: return (int32_t)a < (int32_t)b;
    case 3: return a < b;
    case 4: return a ^ b;
    case 5: return alternate ? (uint32_t)((int32_t)a >> (b & 31)) : a >> (b & 31);
    case 6: return a | b;
    default: return a & b;
    }
}

static inline uint32_t multiply_or_divide(uint32_t funct3, uint32_t a, uint32_t b, uint32_t *cycles)
{
    int64_t signed_a = (int32_t)a, signed_b = (int32_t)b;
    if (funct3 == 0)
        return a * b;
    if (funct3 >= 4 && b == 0) {
        fail("a core divided by zero");
        return 0;
    }
    /* The divider takes a cycle for each bit that the divisor can be shifted by. */
    *cycles = funct3 < 4 ? HIGH_PRODUCT_CYCLES : DIVISION_CYCLES + __builtin_clz(b);
    switch (funct3) {
    case 1: return signed_a * signed_b >> 32;
    case 2: return signed_a * (int64_t)b >> 32;
    case 3: return (uint64_t)a * b >> 32;
    case 4: return signed_a / signed_b;
    case 5: return a / b;
    case 6: return signed_a % signed_b;
    default: return a % b;
    }
}

static inline uint32_t register_operation(uint32_t funct7, uint32_t funct3, uint32_t a, uint32_t b,
                                          uint32_t *cycles)
{
    if (funct7 == 0x00 || funct7 == 0x20)
        return arithmetic(funct3, funct7, a, b);
    if (funct7 == 0x01)
        return multiply_or_divide(funct3, a, b, cycles);
    if (funct7 == 0x02 && (funct3 == 4 || funct3 == 6)) /* p.min, p.max */
        return ((int32_t)a < (int32_t)b) == (funct3 == 4) ? a : b;
    return unknown();
}

static inline uint32_t vector_operation(uint32_t funct7, uint32_t funct3, uint32_t a, uint32_t b,
                                        uint32_t sum)
{
    uint32_t largest = 0;
    if (funct3 == 1 && funct7 == 0x54) { /* pv.sdotusp.b */
        for (int shift = 0; shift < 32; shift += 8)
            sum += (uint8_t)(a >> shift) * (int8_t)(b >> shift);
        return sum;
    }
    if (funct3 != 1 || funct7 != 0x1C) /* pv.maxu.b */
        return unknown();
    for (uint32_t byte = 0xFF; byte; byte <<= 8)
        largest |= (a & byte) > (b & byte) ? a & byte : b & byte;
    return largest;
}

static inline bool branch_taken(uint32_t funct3, uint32_t a, uint32_t b)
{
    bool holds = funct3 < 4 ? a == b : funct3 < 6 ? (int32_t)a < (int32_t)b : a < b;
    return holds != (funct3 & 1);
}

static inline int32_t branch_offset(uint32_t word)
{
    return ((int32_t)word >> 31) * 4096 | (word >> 7 & 1) << 11 | (word >> 25 & 63) << 5 |
           (word >> 8 & 15) << 1;
}

static inline int32_t jump_offset(uint32_t word)
{
    return ((int32_t)word >> 31) * 1048576 | (word & 0xFF000) | (word >> 20 & 1) << 11 |
           (word >> 21 & 1023) << 1;
}

static inline uint32_t after_hardware_loops(struct core *core)
{
    for (int level = 0; level < 2; level++)
        if (core->pc == core->loops[level].last && core->loops[level].count && --core->loops[level].count)
            return core->loops[level].start;
    return core->pc + 4;
}

enum opcode {
    LOAD = 0x03,
    LOAD_AND_STEP = 0x0B,
    IMMEDIATE = 0x13,
    ADD_TO_PC = 0x17,
    STORE = 0x23,
    STORE_AND_STEP = 0x2B,
    REGISTER = 0x33,
    UPPER = 0x37,
    VECTOR = 0x57,
    BRANCH = 0x63,
    JUMP_TO_REGISTER = 0x67,
    JUMP = 0x6F,
    LOOP = 0x7B,
};

static inline bool is_mac(uint32_t word)
{
    return (word & 0xFE00707F) == (0x21 << 25 | REGISTER);
}

static inline uint32_t registers_read(uint32_t word)
{
    uint32_t first = 1u << (word >> 15 & 31), second = 1u << (word >> 20 & 31);
    switch (word & 0x7F) {
    case UPPER:
    case ADD_TO_PC:
    case JUMP: return 0;
    case LOAD:
    case LOAD_AND_STEP:
    case IMMEDIATE:
    case JUMP_TO_REGISTER:
    case LOOP: return first;
    default: return first | second | (uint32_t)((word & 0x7F) == VECTOR || is_mac(word)) << (word >> 7 & 31);
    }
}

/* Runs one instruction, or waits a cycle for what it needs. Returns the cycles taken. */
static inline uint32_t execute(struct core *core, uint32_t word)
{
    uint32_t opcode = word & 0x7F, rd = word >> 7 & 31, funct3 = word >> 12 & 7, rs1 = word >> 15 & 31;
    uint32_t a = core->x[rs1], b = core->x[word >> 20 & 31], immediate = (int32_t)word >> 20;
    uint32_t result = 0, cycles = 1, target = 0, loaded = 0, bytes = 1u << (funct3 & 3);
    /* A load's result comes a cycle late, and a jump's address is not forwarded at all. */
    uint32_t late = opcode == JUMP_TO_REGISTER ? core->just_written : core->just_loaded;

    core->just_loaded = core->just_written = 0;
    if (late && (late & registers_read(word)))
        return 1;
    switch (opcode) {
    case VECTOR: result = vector_operation(word >> 25, funct3, a, b, core->x[rd]); break;
    case REGISTER:
        result = is_mac(word) ? core->x[rd] + a * b : register_operation(word >> 25, funct3, a, b, &cycles);
        break;
    case IMMEDIATE: result = arithmetic(funct3, funct3 == 5 && word >> 30 & 1, a, immediate); break;
    case UPPER: result = word & 0xFFFFF000; break;
    case ADD_TO_PC: result = core->pc + (word & 0xFFFFF000); break;
    case LOAD:
    case LOAD_AND_STEP:
        if (!(cycles = access(core, opcode == LOAD ? a + immediate : a, bytes, false, &result)))
            return 1;
        result = funct3 == 0 ? (uint32_t)(int8_t)result : funct3 == 1 ? (uint32_t)(int16_t)result : result;
        core->x[rs1] += opcode == LOAD ? 0 : immediate;
        loaded = 1u << rd;
        break;
    case STORE:
    case STORE_AND_STEP:
        immediate = (immediate & ~31u) | rd;
        if (!(cycles = access(core, opcode == STORE ? a + immediate : a, bytes, true, &b)))
            return 1;
        core->x[rs1] += opcode == STORE ? 0 : immediate;
        rd = 0;
        break;
    case BRANCH:
        if (branch_taken(funct3, a, b)) {
            target = core->pc + branch_offset(word);
            cycles = TAKEN_BRANCH_CYCLES;
        }
        rd = 0;
        break;
    case JUMP:
    case JUMP_TO_REGISTER:
        target = opcode == JUMP ? core->pc + jump_offset(word) : (a + immediate) & ~1u;
        result = core->pc + 4;
        cycles = JUMP_CYCLES;
        break;
    case LOOP:
        if (funct3 != 4 || a == 0)
            fail("a hardware loop was set up wrongly");
        core->loops[rd & 1].start = core->pc + 4;
        core->loops[rd & 1].last = core->pc + 2 * (word >> 20);
        core->loops[rd & 1].count = a;
        rd = 0;
        break;
    default: unknown();
    }
    core->x[rd] = result;
    core->x[0] = 0;
    core->just_loaded = loaded & ~1u;
    core->just_written = 1u << rd & ~1u;
    core->pc = target ? target : after_hardware_loops(core);
    return cycles;
}
