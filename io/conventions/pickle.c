/* A pickle is a program for a stack machine; Python's pickletools module describes each instruction. These are the
 * ones that protocols 0 to 5 use for lists, strings, numbers and NumPy's arrays. */
#include "io/conventions/pickle.h"

#include "io/decode/utf8.h"
#include "sketches/base/array.h"

#include <stdio.h>

enum { BLOCK_NODES = 256 };

typedef struct {
    sf_pickle *pickle;
    sf_cursor in;
    sf_buffer stack, memo; /* of nodes; a mark on the stack is NULL */
    bool out_of_memory;
} machine;

static sf_pickled *node_at(const sf_pickle *pickle, size_t index) {
    return &pickle->blocks[index / BLOCK_NODES][index % BLOCK_NODES];
}

void sf_pickle_free(sf_pickle *pickle) {
    for (size_t i = 0; i < pickle->node_count; i++)
        free(node_at(pickle, i)->items);
    for (size_t i = 0; i < pickle->block_count; i++)
        free(pickle->blocks[i]);
    free(pickle->blocks);
    *pickle = (sf_pickle){0};
}

static sf_pickled **nodes_of(const sf_buffer *buffer) {
    return (sf_pickled **)buffer->bytes;
}

static size_t count_of(const sf_buffer *buffer) {
    return buffer->length / sizeof(sf_pickled *);
}

static void push(sf_buffer *buffer, sf_pickled *node) {
    sf_put_bytes(buffer, &node, sizeof(sf_pickled *));
}

/* The node that lies `depth` below the top. If there is none, the pickle is damaged. */
static sf_pickled *peek(machine *run, size_t depth) {
    const size_t count = count_of(&run->stack);
    sf_pickled *node = depth < count ? nodes_of(&run->stack)[count - 1 - depth] : NULL;
    return sf_cursor_require(&run->in, node != NULL) ? node : NULL;
}

static sf_pickled *make(machine *run, sf_pickled node) {
    sf_pickle *pickle = run->pickle;
    if (pickle->node_count == pickle->block_count * BLOCK_NODES) {
        sf_pickled *block = malloc(BLOCK_NODES * sizeof *block);
        sf_pickled **slot = block ? SF_APPEND(pickle->blocks, pickle->block_count) : NULL;
        if (!slot) {
            free(block);
            run->out_of_memory = true;
            return NULL;
        }
        *slot = block;
    }
    sf_pickled *made = node_at(pickle, pickle->node_count++);
    *made = node;
    return made;
}

static void push_value(machine *run, sf_value value) {
    push(&run->stack, make(run, (sf_pickled){.kind = SF_PICKLED_VALUE, .value = value}));
}

static void push_integer(machine *run, int64_t integer) {
    push_value(run, sf_number(SF_INT64, (uint64_t)integer));
}

static void push_text(machine *run, uint64_t length) {
    push_value(run, (sf_value){.type = SF_TEXT, .text = {sf_get_bytes(&run->in, length), length}});
}

static size_t count_to_mark(machine *run) {
    const size_t height = count_of(&run->stack);
    size_t count = 0;
    while (count < height && nodes_of(&run->stack)[height - 1 - count])
        count++;
    return sf_cursor_require(&run->in, count < height) ? count : 0;
}

/* Moves the top `count` nodes into `list`, and drops the mark below them if they have one. */
static void move_into(machine *run, sf_pickled *list, size_t count, bool marked) {
    if (!list || !sf_cursor_require(&run->in, list->kind >= SF_PICKLED_LIST && count + marked <= count_of(&run->stack)))
        return;
    for (size_t depth = count; depth--;) {
        sf_pickled **slot = SF_APPEND(list->items, list->count);
        run->out_of_memory |= !slot;
        if (slot)
            *slot = peek(run, depth);
    }
    run->stack.length -= (count + marked) * sizeof(sf_pickled *);
}

static void gather(machine *run, sf_pickled empty, size_t count, bool marked) {
    sf_pickled *list = make(run, empty);
    move_into(run, list, count, marked);
    push(&run->stack, list);
}

static sf_text get_line(machine *run) {
    sf_text line = {sf_get_bytes(&run->in, 0), 0};
    while (sf_get_u8(&run->in) != '\n' && !run->in.failed)
        line.length++;
    return line;
}

static sf_value get_number_line(machine *run) {
    const sf_text line = get_line(run);
    char digits[64];
    sf_value number = {.type = SF_INT64};
    snprintf(digits, sizeof digits, "%.*s", (int)(line.length % sizeof digits), line.length ? line.bytes : "");
    digits[strcspn(digits, "L")] = '\0';
    sf_cursor_require(&run->in, sf_number_parse(digits, &number));
    return number;
}

/* Protocol 0 writes Latin-1, with \uXXXX and \UXXXXXXXX for the rest. The node keeps the UTF-8 in place of items. */
static void push_escaped(machine *run) {
    const sf_text line = get_line(run);
    char *utf8 = malloc(2 * line.length + 1), *end = utf8;
    for (size_t at = 0; utf8 && at < line.length; at++) {
        uint32_t point = (uint8_t)line.bytes[at];
        const int escape = point == '\\' && at + 1 < line.length ? line.bytes[at + 1] : 0;
        const size_t digits = escape == 'u' ? 4 : escape == 'U' ? 8 : 0;
        if (digits && at + 1 + digits < line.length) {
            char hex[9] = "";
            point = (uint32_t)(strtoul(memcpy(hex, line.bytes + at + 2, digits), NULL, 16) % (SF_LAST_CODE_POINT + 1));
            at += 1 + digits;
        }
        end = sf_utf8_encode(end, point);
    }
    const sf_value text = {.type = SF_TEXT, .text = {utf8, (size_t)(end - utf8)}};
    sf_pickled *node = utf8 ? make(run, (sf_pickled){SF_PICKLED_VALUE, text, (void *)utf8, 0}) : NULL;
    if (!node)
        free(utf8);
    run->out_of_memory |= !node;
    push(&run->stack, node);
}

/* Python 2's strings stand in quotes. */
static void push_line(machine *run, bool quoted) {
    sf_text line = get_line(run);
    if (quoted && sf_cursor_require(&run->in, line.length >= 2))
        line = (sf_text){line.bytes + 1, line.length - 2};
    push_value(run, (sf_value){.type = SF_TEXT, .text = line});
}

static void push_long(machine *run) {
    const size_t size = sf_get_u8(&run->in);
    const uint8_t *bytes = sf_get_bytes(&run->in, size);
    uint64_t word = bytes && size && bytes[size - 1] & 0x80 ? UINT64_MAX : 0;
    if (size > sizeof word) {
        gather(run, (sf_pickled){.kind = SF_PICKLED_OBJECT}, 0, false);
        return;
    }
    if (bytes)
        memcpy(&word, bytes, size);
    push_integer(run, (int64_t)word);
}

/* Python numbers what it memoizes in order, from 0 or from 1. */
static void memoize(machine *run, uint64_t index) {
    sf_pickled *top = peek(run, 0);
    if (index == 1 && !run->memo.length)
        push(&run->memo, top);
    sf_cursor_require(&run->in, index == count_of(&run->memo));
    push(&run->memo, top);
}

static void recall(machine *run, uint64_t index) {
    if (sf_cursor_require(&run->in, index < count_of(&run->memo)))
        push(&run->stack, nodes_of(&run->memo)[index]);
}

static void step(machine *run, uint8_t code) {
    static const sf_pickled list = {.kind = SF_PICKLED_LIST}, object = {.kind = SF_PICKLED_OBJECT};
    sf_cursor *in = &run->in;
    switch (code) { // clang-format off
    case 0x80: sf_get_u8(in); break;  // PROTO
    case 0x95: sf_get_u64(in); break; // FRAME
    case '(': push(&run->stack, NULL); break;
    case 'N': push(&run->stack, make(run, (sf_pickled){.kind = SF_PICKLED_NONE})); break;

    case 0x88: case 0x89: push_integer(run, code == 0x88); break;
    case 'K': push_integer(run, sf_get_u8(in)); break;
    case 'M': push_integer(run, sf_get_u16(in)); break;
    case 'J': push_integer(run, (int32_t)sf_get_u32(in)); break;
    case 0x8a: push_long(run); break;
    case 'G': push_value(run, sf_number(SF_FLOAT64, __builtin_bswap64(sf_get_u64(in)))); break;
    case 'I': case 'L': case 'F': push_value(run, get_number_line(run)); break;

    case 'U': case 'C': case 0x8c: push_text(run, sf_get_u8(in)); break;
    case 'T': case 'B': case 'X': push_text(run, sf_get_u32(in)); break;
    case 0x8d: case 0x8e: case 0x96: push_text(run, sf_get_u64(in)); break;
    case 'V': push_escaped(run); break;
    case 'S': push_line(run, true); break;

    case ']': case ')': case '}': case 0x8f: gather(run, list, 0, false); break;
    case 0x85: case 0x86: case 0x87: gather(run, list, code - 0x84U, false); break;
    case 'l': case 't': case 'd': case 0x91: gather(run, list, count_to_mark(run), true); break;
    case 'a': case 'b': move_into(run, peek(run, 1), 1, false); break;
    case 's': move_into(run, peek(run, 2), 2, false); break;
    case 'e': case 'u': case 0x90: move_into(run, peek(run, count_to_mark(run) + 1), count_to_mark(run), true); break;

    case 'c': push_line(run, false); push_line(run, false); gather(run, object, 2, false); break;
    case 0x93: case 'R': case 0x81: gather(run, object, 2, false); break;

    case 0x94: memoize(run, count_of(&run->memo)); break;
    case 'p': memoize(run, get_number_line(run).uint64); break;
    case 'q': memoize(run, sf_get_u8(in)); break;
    case 'r': memoize(run, sf_get_u32(in)); break;
    case 'g': recall(run, get_number_line(run).uint64); break;
    case 'h': recall(run, sf_get_u8(in)); break;
    case 'j': recall(run, sf_get_u32(in)); break;
    default: sf_cursor_require(in, false);
    } // clang-format on
}

sf_status sf_pickle_read(sf_text bytes, sf_pickle *pickle, sf_error *error) {
    *pickle = (sf_pickle){0};
    machine run = {.pickle = pickle, .in = sf_cursor_over(bytes.bytes, bytes.length)};
    for (uint8_t code; !run.in.failed && !run.out_of_memory && (code = sf_get_u8(&run.in)) != '.';) {
        step(&run, code);
        run.out_of_memory |= run.stack.failed || run.memo.failed;
    }
    pickle->root = run.out_of_memory ? NULL : peek(&run, 0);
    sf_buffer_free(&run.stack);
    sf_buffer_free(&run.memo);
    if (run.out_of_memory)
        return sf_out_of_memory(error);
    return pickle->root ? SF_OK : sf_fail(error, "its pickle is damaged, or of a kind that is not read");
}

const sf_pickled *sf_pickled_item(const sf_pickled *list, size_t index) {
    return list && index < list->count ? list->items[index] : NULL;
}

bool sf_pickled_is(const sf_pickled *node, const char *text) {
    return node && node->kind == SF_PICKLED_VALUE && node->value.type == SF_TEXT &&
           sf_text_equal(node->value.text, sf_text_of(text));
}

const sf_pickled *sf_pickled_look_up(const sf_pickled *dictionary, const char *key) {
    for (size_t i = 0; dictionary && i < dictionary->count; i += 2)
        if (sf_pickled_is(dictionary->items[i], key))
            return sf_pickled_item(dictionary, i + 1);
    return NULL;
}
