/* The GAP8's own instructions as assembler macros. They are spelt as words, because the deck's assembler
 * has no directive for custom instructions and other assemblers lack the mnemonics.
 */
.set .Lnumber, 0
.irp name, zero, ra, sp, gp, tp, t0, t1, t2, s0, s1, a0, a1, a2, a3, a4, a5
.set .Lregister_\name, .Lnumber
.set .Lnumber, .Lnumber + 1
.endr
.irp name, a6, a7, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t3, t4, t5, t6
.set .Lregister_\name, .Lnumber
.set .Lnumber, .Lnumber + 1
.endr

/* `top` is bits 20 to 31, and `low` is bits 7 to 11. */
.macro encode opcode, funct3, low, rs1, top
.word \opcode | ((\low) << 7) | (\funct3 << 12) | (.Lregister_\rs1 << 15) | ((\top) << 20)
.endm

.macro encode_r opcode, funct3, funct7, rd, rs1, rs2
encode \opcode, \funct3, .Lregister_\rd, \rs1, (\funct7*32+.Lregister_\rs2)
.endm

/* sum += the four products of unsigned by signed bytes */
.macro pv_sdotusp_b sum, unsigned, signed
encode_r 0x57, 1, 0x54, \sum, \unsigned, \signed
.endm

.macro pv_maxu_b rd, rs1, rs2
encode_r 0x57, 1, 0x1C, \rd, \rs1, \rs2
.endm

/* sum += rs1 * rs2 */
.macro p_mac sum, rs1, rs2
encode_r 0x33, 0, 0x21, \sum, \rs1, \rs2
.endm

.macro p_min rd, rs1, rs2
encode_r 0x33, 4, 0x02, \rd, \rs1, \rs2
.endm

.macro p_max rd, rs1, rs2
encode_r 0x33, 6, 0x02, \rd, \rs1, \rs2
.endm

/* Loads and stores that then move their pointer past what they touched. */
.macro p_lw rd, pointer
encode 0x0B, 2, .Lregister_\rd, \pointer, 4
.endm

.macro p_lbu rd, pointer
encode 0x0B, 4, .Lregister_\rd, \pointer, 1
.endm

.macro p_sw rs, pointer
encode 0x2B, 2, 4, \pointer, .Lregister_\rs
.endm

.macro p_sb rs, pointer
encode 0x2B, 0, 1, \pointer, .Lregister_\rs
.endm

/* Runs the next `length` instructions `count` times, at least once. Level 0 nests inside level 1.
 * A body has three instructions or more, and an outer body ends two or more after its inner one.
 */
.macro lp_setup level, count, length
encode 0x7B, 4, \level, \count, (2*\length)
.endm
