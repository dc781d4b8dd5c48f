/* One block per version, as print_layout.py prints it when that version runs it. */
#include "cpython/layouts.h"

const struct py_layout py_layouts[] = {
    {
        .minor = 9,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 176,
        .thread_frame = 24,
        .cframe_frame = PY_ABSENT,
        .frame_back = 24,
        .frame_code = 32,
        .frame_position = 104,
        .frame_owner = PY_ABSENT,
        .frame_variables = 360,
        .code_first_line = 40,
        .code_file = 104,
        .code_name = 112,
        .code_lines = 120,
        .code_instructions = PY_ABSENT,
        .code_flags = 36,
        .code_names = 64,
        .code_bytecode = 48,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 24,
        .ascii_data = 48,
        .compact_data = 72,
        .text_width_bit = 2,
        .roles = ".........-......@..bb.bbbbbb..................................bb"
                 "bbb..........................f......vn....a.........n.......l..."
                 "...c....l....ku.x...............ms.............................."
                 "................................................................",
        .caches = "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000",
    },
    {
        .minor = 10,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 176,
        .thread_frame = 24,
        .cframe_frame = PY_ABSENT,
        .frame_back = 24,
        .frame_code = 32,
        .frame_position = 96,
        .frame_owner = PY_ABSENT,
        .frame_variables = 352,
        .code_first_line = 40,
        .code_file = 104,
        .code_name = 112,
        .code_lines = 120,
        .code_instructions = PY_ABSENT,
        .code_flags = 36,
        .code_names = 64,
        .code_bytecode = 48,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 24,
        .ascii_data = 48,
        .compact_data = 72,
        .text_width_bit = 2,
        .roles = ".........-......@..bb.bbbbbb..................................bb"
                 "bbb..........................f......vn....a.........n.......l..."
                 "...c....l....ku.x...............ms.............................."
                 "................................................................",
        .caches = "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000",
    },
    {
        .minor = 11,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 152,
        .thread_frame = 56,
        .cframe_frame = 8,
        .frame_back = 48,
        .frame_code = 32,
        .frame_position = 56,
        .frame_owner = 69,
        .frame_variables = 72,
        .code_first_line = 72,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_instructions = 184,
        .code_flags = 48,
        .code_names = 32,
        .code_bytecode = PY_ABSENT,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 24,
        .ascii_data = 48,
        .compact_data = 72,
        .text_width_bit = 2,
        .roles = "..0oooooo-...oo.obbbbb...b........x....aaaaavllgg......gmmmm..mm"
                 "cccc....cc..cccccc...........f......vn....a......c..g....co.l..c"
                 ".........l...cucx...............m.....c.....-..................."
                 "................................................................",
        .caches = "00011111100001101444444444222200000000044444000550000005::::10::"
                  "6666000066006666660000000000100400000000004200000600500006100006"
                  "00000000000006060000000004400044:0000060111400000111100000000000"
                  "0000000000000000000000000000000000000000000000000000000000000000",
    },
    {
        .minor = 12,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 136,
        .thread_frame = 56,
        .cframe_frame = 0,
        .frame_back = 8,
        .frame_code = 0,
        .frame_position = 56,
        .frame_owner = 70,
        .frame_variables = 72,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_instructions = 192,
        .code_flags = 48,
        .code_names = 32,
        .code_bytecode = PY_ABSENT,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 24,
        .ascii_data = 40,
        .compact_data = 56,
        .text_width_bit = 2,
        .roles = "..0...ooo-o..oo.o.obbbbccb..cc....c...ccccccccccc.......c......."
                 "......a.aa..aaaaaaa.v.l.l....f......vn....a....gg...g.....o.l..l"
                 ".........l....u.x..........................c-..................."
                 ".................................................c..u...f.......",
        .caches = "0000001110100110101111133100330000300033333333333000000031111011"
                  "1111009099009999999000000000110400000000009100044400400000110000"
                  "0000000000000100000040000400000111000011100300000000000000000000"
                  "0000000000000000000000000000000000000000000001000300000010000000",
    },
    {
        .minor = 13,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 152,
        .thread_frame = 72,
        .cframe_frame = PY_ABSENT,
        .frame_back = 8,
        .frame_code = 0,
        .frame_position = 56,
        .frame_owner = 70,
        .frame_variables = 72,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_instructions = 200,
        .code_flags = 48,
        .code_names = 32,
        .code_bytecode = PY_ABSENT,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 24,
        .ascii_data = 40,
        .compact_data = 56,
        .text_width_bit = 2,
        .roles = "...o.b........................-...0..........o.......cu..k......"
                 ".......xf.........avll.lw..gn..................................."
                 "......................ooooooobbbbbcccccccccccccccccccc.........a"
                 "aaaaaaaaaaagg......................................fcku.........",
        .caches = "0001010000000000000000000000000000000001300001000000030000110000"
                  "0000000010000100009000000004010001111000100040000000010000000000"
                  "0000000000000000000000111111111111333333333333333333331111111119"
                  "9999999999944110144411333333111000000000000000000011300001111100",
    },
    {
        .minor = 14,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 152,
        .thread_frame = 72,
        .cframe_frame = PY_ABSENT,
        .frame_back = 8,
        .frame_code = 0,
        .frame_position = 56,
        .frame_owner = 74,
        .frame_variables = 80,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_instructions = 208,
        .code_flags = 48,
        .code_names = 32,
        .code_bytecode = PY_ABSENT,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 32,
        .ascii_data = 40,
        .compact_data = 56,
        .text_width_bit = 2,
        .roles = "...ou......................-.....0..........o.......c..k........"
                 ".....xf.........avvll.lwlw..gnv................................."
                 ".oooooooooooooocccccccckkkcccccccccccc...........aaaaaaaaaaaaavv"
                 "gg...........................................f............cku...",
        .caches = "0005000000000000000000000000000000000013000050000000300311000000"
                  "0000001000010000900000000000400010001111001000400000000100000000"
                  "0555555555555553333333333333333333333311111111111999999999999900"
                  "4411014441133333311100000000000000000000000001000111100001330100",
    },
    {
        .minor = 14,
        .free_threaded = 1,
        .object_head = 32,
        .thread_id = 152,
        .thread_frame = 72,
        .cframe_frame = PY_ABSENT,
        .frame_back = 8,
        .frame_code = 0,
        .frame_position = 56,
        .frame_owner = 78,
        .frame_variables = 80,
        .code_first_line = 84,
        .code_file = 128,
        .code_name = 144,
        .code_lines = 152,
        .code_instructions = 232,
        .code_flags = 64,
        .code_names = 48,
        .code_bytecode = PY_ABSENT,
        .code_copies = 224,
        .frame_copy = 72,
        .tuple_items = 48,
        .ascii_data = 56,
        .compact_data = 72,
        .text_width_bit = 8,
        .roles = "...ou......................-.....0..........o.......c..k........"
                 ".....xf.........avvll.lwlw..gnv................................."
                 ".oooooooooooooocccccccckkkcccccccccccc...........aaaaaaaaaaaaavv"
                 "gg...........................................f............cku...",
        .caches = "0005000000000000000000000000000000000013000050000000300311000000"
                  "0000001000010000900000000000400010001111001000400000000100000000"
                  "0555555555555553333333333333333333333311111111111999999999999900"
                  "4411014441133333311100000000000000000000000001000111100001330100",
    },
    {
        .minor = 15,
        .free_threaded = 0,
        .object_head = 16,
        .thread_id = 176,
        .thread_frame = 72,
        .cframe_frame = PY_ABSENT,
        .frame_back = 8,
        .frame_code = 0,
        .frame_position = 56,
        .frame_owner = 74,
        .frame_variables = 80,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_instructions = 208,
        .code_flags = 48,
        .code_names = 32,
        .code_bytecode = PY_ABSENT,
        .code_copies = PY_ABSENT,
        .frame_copy = PY_ABSENT,
        .tuple_items = 32,
        .ascii_data = 40,
        .compact_data = 56,
        .text_width_bit = 2,
        .roles = "...ou....................-.....0..........o.......c..k.........."
                 "...xf..........avvll.lwlw..gnv.................................."
                 ".ooooooooooooooocccccccuuckkkcccccccccccc..............aaaaaaaaa"
                 "aaaagg......................................f............cku....",
        .caches = "0005100000000000000000000000000000001300005000000030031100000000"
                  "0000101000100009000000000004000100011110010004000000001000000000"
                  "1555555555555555333333311333333333333333311111111111111999999999"
                  "9999441111111444113333331110000000000000000010001111100013311000",
    },
};
const size_t py_layout_count = sizeof py_layouts / sizeof py_layouts[0];

const struct py_layout *py_layout_of(int minor, bool free_threaded)
{
    for (size_t i = 0; i < py_layout_count && sizeof(void *) == 8; i++)
        if (py_layouts[i].minor == minor && py_layouts[i].free_threaded == free_threaded)
            return &py_layouts[i];
    return NULL;
}
