/* The kernels for the GAP8's cluster. kernels.h describes them.
 * A value is never used by the instruction straight after its load, which would cost a cycle.
 */
#include "xpulp.h"

    .text
    .option norvc /* hardware loops need whole, aligned words */

.macro function name
    .balign 4
    .globl \name
    .type \name, @function
\name:
.endm

/* ---- Convolution ----
 * Sixteen sums stay in registers, so that 8 loads feed 16 dot products: 64 MAC in 24 cycles.
 * That takes every register but sp, gp and tp, so the job waits on the stack.
 */
#define FILTER0_SUMS s0, s1, s2, s3
#define FILTER1_SUMS s4, s5, s6, s7
#define FILTER2_SUMS s8, s9, s10, s11
#define FILTER3_SUMS t3, t4, t5, t6
#define PIXEL0 a0
#define PIXEL1 a1
#define PIXEL2 a2
#define PIXEL3 a3
#define VALUE0 a4
#define VALUE1 a5
#define VALUE2 a6
#define VALUE3 a7
#define WEIGHTS_A t0
#define WEIGHTS_B t1
#define FILTERS t2
#define ROW_SKIP ra

#define INPUT 0(sp)
#define OFFSETS 4(sp)
#define FILTER_GROUP 8(sp)
#define OUTPUT 12(sp)
#define OFFSETS_END 16(sp)
#define WINDOW_ROWS 20(sp)
#define ROW_WORDS 24(sp)
#define OUTPUT_PIXEL_BYTES 28(sp)
#define FRAME_BYTES 96

.macro for_each_saved_register access
    .set .Lplace, 32
    .irp register, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    \access \register, .Lplace(sp)
    .set .Lplace, .Lplace + 4
    .endr
.endm

.macro spread_bias sum0, sum1, sum2, sum3
    mv \sum1, \sum0
    mv \sum2, \sum0
    mv \sum3, \sum0
.endm

.macro accumulate weights, sum0, sum1, sum2, sum3
    pv_sdotusp_b \sum0, VALUE0, \weights
    pv_sdotusp_b \sum1, VALUE1, \weights
    pv_sdotusp_b \sum2, VALUE2, \weights
    pv_sdotusp_b \sum3, VALUE3, \weights
.endm

/* While rescaling, the registers of the values and weights hold a `struct rescale` and two results. */
#define CEILING WEIGHTS_A
#define FINE VALUE0
#define REMAINDER VALUE1
#define FINE_BITS VALUE2
#define COARSE VALUE3
#define RESULT_A WEIGHTS_A
#define RESULT_B WEIGHTS_B

.macro store_two filter, sum_a, sum_b, pixel_a, pixel_b
    mul RESULT_A, \sum_a, FINE
    mul RESULT_B, \sum_b, FINE
    add RESULT_A, RESULT_A, REMAINDER
    add RESULT_B, RESULT_B, REMAINDER
    srl RESULT_A, RESULT_A, FINE_BITS
    srl RESULT_B, RESULT_B, FINE_BITS
    p_mac RESULT_A, \sum_a, COARSE
    p_mac RESULT_B, \sum_b, COARSE
    srli RESULT_A, RESULT_A, 24
    srli RESULT_B, RESULT_B, 24
    sb RESULT_A, \filter(\pixel_a)
    sb RESULT_B, \filter(\pixel_b)
.endm

.macro rescale_and_store filter, sum0, sum1, sum2, sum3
    .irp field, CEILING, FINE, REMAINDER, FINE_BITS, COARSE
    p_lw \field, FILTERS
    .endr
    .irp sum, \sum0, \sum1, \sum2, \sum3
    p_max \sum, \sum, zero
    p_min \sum, \sum, CEILING
    .endr
    store_two \filter, \sum0, \sum1, PIXEL0, PIXEL1
    store_two \filter, \sum2, \sum3, PIXEL2, PIXEL3
.endm

function kernel_conv
    addi sp, sp, -FRAME_BYTES
    for_each_saved_register sw
    lw s0, 0(a0)
    lw VALUE0, 4(a0)
    lw s1, 8(a0)
    lw s2, 12(a0)
    lw s3, 16(a0)
    lw s4, 20(a0)
    lw s5, 24(a0)
    lw ROW_SKIP, 28(a0)
    lw s6, 32(a0)
    slli s3, s3, 3
    add s3, s3, VALUE0
    sw s0, INPUT
    sw s1, FILTER_GROUP
    sw s2, OUTPUT
    sw s3, OFFSETS_END
    sw s4, WINDOW_ROWS
    sw s5, ROW_WORDS
    sw s6, OUTPUT_PIXEL_BYTES
    slli s5, s5, 2
    sub ROW_SKIP, ROW_SKIP, s5

.Lblock: /* VALUE0 points at this block's four window offsets */
    lw VALUE1, INPUT
    lw FILTERS, FILTER_GROUP
    lhu PIXEL0, 0(VALUE0)
    lhu PIXEL1, 2(VALUE0)
    lhu PIXEL2, 4(VALUE0)
    lhu PIXEL3, 6(VALUE0)
    addi VALUE0, VALUE0, 8
    sw VALUE0, OFFSETS
    .irp pixel, PIXEL0, PIXEL1, PIXEL2, PIXEL3
    add \pixel, \pixel, VALUE1
    .endr
    lw VALUE1, WINDOW_ROWS
    lw VALUE0, ROW_WORDS
    .irp first_sum, s0, s4, s8, t3
    p_lw \first_sum, FILTERS
    .endr
    spread_bias FILTER0_SUMS
    spread_bias FILTER1_SUMS
    spread_bias FILTER2_SUMS
    spread_bias FILTER3_SUMS

    lp_setup 1, VALUE1, 30
        lp_setup 0, VALUE0, 24
            p_lw WEIGHTS_A, FILTERS
            p_lw VALUE0, PIXEL0
            p_lw VALUE1, PIXEL1
            p_lw VALUE2, PIXEL2
            p_lw VALUE3, PIXEL3
            accumulate WEIGHTS_A, FILTER0_SUMS
            p_lw WEIGHTS_B, FILTERS
            p_lw WEIGHTS_A, FILTERS
            accumulate WEIGHTS_B, FILTER1_SUMS
            p_lw WEIGHTS_B, FILTERS
            accumulate WEIGHTS_A, FILTER2_SUMS
            accumulate WEIGHTS_B, FILTER3_SUMS
        lw VALUE0, ROW_WORDS
        .irp pixel, PIXEL0, PIXEL1, PIXEL2, PIXEL3
        add \pixel, \pixel, ROW_SKIP
        .endr

    lw VALUE2, OUTPUT_PIXEL_BYTES
    lw PIXEL0, OUTPUT
    add PIXEL1, PIXEL0, VALUE2
    add PIXEL2, PIXEL1, VALUE2
    add PIXEL3, PIXEL2, VALUE2
    rescale_and_store 0, FILTER0_SUMS
    rescale_and_store 1, FILTER1_SUMS
    rescale_and_store 2, FILTER2_SUMS
    rescale_and_store 3, FILTER3_SUMS
    lw VALUE2, OUTPUT_PIXEL_BYTES
    lw VALUE0, OFFSETS
    lw VALUE1, OFFSETS_END
    add VALUE2, PIXEL3, VALUE2
    sw VALUE2, OUTPUT
    bne VALUE0, VALUE1, .Lblock

    for_each_saved_register lw
    addi sp, sp, FRAME_BYTES
    ret

/* ---- Copies ---- */
#define TO a2
#define FROM a3
#define PIXELS a4
#define WORDS a5
#define TO_SKIP a6
#define FROM_SKIP a7

.macro read_copy_job
    lw WORDS, 12(a0)
    lw TO, 0(a0)
    lw FROM, 4(a0)
    lw PIXELS, 8(a0)
    lw TO_SKIP, 16(a0)
    lw FROM_SKIP, 20(a0)
    slli t0, WORDS, 2
    sub TO_SKIP, TO_SKIP, t0
    sub FROM_SKIP, FROM_SKIP, t0
.endm

function kernel_copy
    read_copy_job
    lp_setup 1, PIXELS, 6
        lp_setup 0, WORDS, 3
            p_lw t0, FROM
            nop
            p_sw t0, TO
        add TO, TO, TO_SKIP
        add FROM, FROM, FROM_SKIP
    ret

function kernel_copy_through_table
    read_copy_job
    lp_setup 1, PIXELS, 19
        lp_setup 0, WORDS, 16
            .irp byte, t0, t1, t2, t3
            p_lbu \byte, FROM
            .endr
            .irp byte, t0, t1, t2, t3
            add \byte, \byte, a1
            lbu \byte, 0(\byte)
            .endr
            .irp byte, t0, t1, t2, t3
            p_sb \byte, TO
            .endr
        add TO, TO, TO_SKIP
        add FROM, FROM, FROM_SKIP
    ret

function kernel_fill
    lp_setup 0, a1, 3
        p_sw a2, a0
        nop
        nop
    ret

/* ---- Reductions ---- */
function kernel_sum
    mv a2, a0
    mv a0, zero
    lui a3, 0x01010
    addi a3, a3, 0x101
    lp_setup 0, a1, 3
        p_lw t0, a2
        nop
        pv_sdotusp_b a0, t0, a3
    ret

/* a0 to, a1 from, a2 rows, a3 columns, a4 row_bytes, a5 pixel_bytes */
function kernel_max
    add a6, a0, a5
.Lword:
    mv t0, zero
    mv t1, a1
    mv t2, a1
    lp_setup 1, a2, 6
        lp_setup 0, a3, 3
            lw t3, 0(t2)
            add t2, t2, a5
            pv_maxu_b t0, t0, t3
        add t1, t1, a4
        mv t2, t1
    addi a1, a1, 4
    p_sw t0, a0
    bne a0, a6, .Lword
    ret
