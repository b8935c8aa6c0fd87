#include "python/frames.h"

#include <stdio.h>
#include <string.h>

#include "core/secrets.h"
#include "python/layout.h"
#include "python/lines.h"
#include "python/peek.h"

enum {
    /* Frames with this owner or a later one are the interpreter's own, and have no code. */
    FIRST_INTERNAL_OWNER = 3,
    REFERENCE_TAG_BITS = 3,
    MOST_LETTERS = 255,
    NAME_SIZE = 4 * MOST_LETTERS + 1,
    TEXT_SIZE = 8192,
    STRING_COMPACT = 1 << 5,
    STRING_ASCII = 1 << 6,
};

static bool is_internal(uintptr_t frame)
{
    uint8_t owner = 0;
    return layout.frame.owner != ABSENT && peek(frame + layout.frame.owner, &owner, 1) &&
           owner >= FIRST_INTERNAL_OWNER;
}

void frames_walk(uintptr_t thread_state, struct python_stack *stack)
{
    stack->count = 0;
    stack->innermost_identity = 0;
    if (!thread_state)
        return;
    peek_forget();
    uintptr_t frame = peek_word(thread_state + layout.frame.current);
    if (frame && layout.frame.inner != ABSENT)
        frame = peek_word(frame + layout.frame.inner);
    for (int seen = 0; frame && seen < 2 * MOST_PYTHON_FRAMES && stack->count < MOST_PYTHON_FRAMES;
         seen++, frame = peek_word(frame + layout.frame.previous)) {
        if (is_internal(frame))
            continue;
        uintptr_t position = peek_word(frame + layout.frame.position);
        stack->frames[stack->count++] = (struct python_frame){
            .code = peek_word(frame + layout.frame.code) & ~(uintptr_t)REFERENCE_TAG_BITS,
            .position = layout.frame.lines == LINES_3_11 ? position : (uint32_t)position};
    }
    if (!stack->count)
        return;
    uintptr_t code = stack->frames[0].code;
    if (peek_word(code + OBJECT_TYPE) != layout.code_type) {
        stack->count = 0;
        return;
    }
    stack->innermost_identity = peek_word(code + layout.code_name) ^
                                peek_word(code + layout.code_file) << 16 ^
                                peek_word(code + layout.code_lines) << 32;
}

static char *put_utf8(char *out, uint32_t letter)
{
    /* Tabs and line ends separate the fields, and a surrogate is no letter. */
    if (letter < ' ' || letter > 0x10ffff || (letter >= 0xd800 && letter < 0xe000))
        letter = '?';
    if (letter < 0x80) {
        *out++ = (char)letter;
        return out;
    }
    int following = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> following | letter >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (letter >> 6 * following & 0x3f));
    return out;
}

/* Of a long string the end is kept, which says more of a path. */
static bool read_string(uintptr_t string, char out[NAME_SIZE])
{
    uint8_t state;
    if (peek_word(string + OBJECT_TYPE) != layout.string_type ||
        !peek(string + STRING_STATE, &state, 1) || !(state & STRING_COMPACT))
        return false;
    size_t width = state >> 2 & 7;
    if (width != 1 && width != 2 && width != 4)
        return false;
    size_t length = peek_word(string + OBJECT_SIZE);
    uintptr_t text =
        string + (state & STRING_ASCII ? layout.frame.ascii_text : layout.frame.wide_text);
    for (size_t i = length > MOST_LETTERS ? length - MOST_LETTERS : 0; i < length; i++) {
        uint32_t letter = 0;
        if (!peek(text + i * width, &letter, width))
            return false;
        out = put_utf8(out, letter);
    }
    *out = '\0';
    return true;
}

const char *frames_text(const struct python_stack *stack)
{
    static char text[TEXT_SIZE], name[NAME_SIZE], file[NAME_SIZE];
    size_t used = 0;
    for (int i = 0; i < stack->count; i++) {
        uintptr_t code = stack->frames[i].code;
        if (peek_word(code + OBJECT_TYPE) != layout.code_type ||
            !read_string(peek_word(code + layout.code_name), name) ||
            !read_string(peek_word(code + layout.code_file), file))
            break;
        secrets_cut_url(file);
        int length = snprintf(text + used, sizeof text - used, "%s%s\t%d\t%s", i ? "\n" : "", name,
                              lines_find(code, stack->frames[i].position), file);
        if (length < 0 || (size_t)length >= sizeof text - used)
            break;
        used += length;
    }
    text[used] = '\0';
    return text;
}
