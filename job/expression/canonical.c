#include "job/expression/canonical.h"

#include "io/write/text.h"

void sf_put_quoted(sf_buffer *out, sf_text text, char quote) {
    sf_put_u8(out, (uint8_t)quote);
    for (size_t i = 0; i < text.length; i++)
        for (int copies = text.bytes[i] == quote ? 2 : 1; copies; copies--)
            sf_put_u8(out, (uint8_t)text.bytes[i]);
    sf_put_u8(out, (uint8_t)quote);
}

static void put_term(sf_buffer *out, const sf_node *node, sf_precedence least) {
    sf_put_words(out, node->precedence < least ? "(" : "");
    sf_put_words(out, node->term.text);
    sf_put_words(out, node->precedence < least ? ")" : "");
}

void sf_put_compared(sf_buffer *out, const sf_meaning *meaning, sf_value value) {
    sf_value whole;
    if (value.type == SF_TEXT && sf_words_are_plain(value.text)) {
        sf_put_bytes(out, value.text.bytes, value.text.length);
    } else if (value.type == SF_TEXT) {
        sf_put_quoted(out, value.text, '\'');
    } else if (sf_meaning_is_time(meaning)) {
        const sf_time_text time = sf_meaning_format(meaning, value);
        const bool sorts_as_text = strspn(time.text, "0123456789") == 4;
        sf_put_words(out, sorts_as_text ? "" : "(");
        sf_put_words(out, time.text);
        sf_put_words(out, sorts_as_text ? "" : ")");
    } else if (sf_value_convert(value, SF_INT64, &whole) || sf_value_convert(value, SF_UINT64, &whole)) {
        sf_put_words(out, sf_number_format(whole).text);
    } else {
        sf_number_parse(sf_meaning_format(meaning, value).text, &value);
        sf_put_words(out, sf_number_format(value).text);
    }
}

void sf_put_operation(sf_buffer *out, const sf_node *node) {
    const sf_operator_facts facts = sf_operators[node->op];
    const size_t count = node->term.operand_count;
    if (node->op >= SF_OP_QUOTIENT) {
        sf_put_words(out, facts.spelling);
        sf_put_words(out, "(");
        for (size_t i = 0; i < count; i++) {
            sf_put_words(out, !i ? "" : node->op == SF_OP_QUOTIENT ? " / " : ", ");
            put_term(out, sf_operand(node, i), node->op == SF_OP_QUOTIENT ? SF_BINDS_PRODUCT + i : SF_BINDS_OR);
        }
        sf_put_words(out, ")");
        return;
    }
    if (node->op == SF_OP_NEGATE || node->op == SF_OP_NOT) {
        sf_put_words(out, node->op == SF_OP_NOT ? "not " : "-");
        put_term(out, sf_operand(node, 0), node->op == SF_OP_NOT ? SF_BINDS_WHOLE : SF_BINDS_POWER);
        return;
    }
    const bool groups_left = facts.precedence == SF_BINDS_SUM || facts.precedence == SF_BINDS_PRODUCT;
    put_term(out, sf_operand(node, 0), facts.precedence + !groups_left);
    for (size_t i = 1; i == 1 || i < count; i++) {
        sf_put_words(out, " ");
        sf_put_words(out, facts.spelling);
        sf_put_words(out, node->op == SF_OP_IS_MISSING ? "" : " ");
        const sf_node *next = i < count ? sf_operand(node, i) : NULL;
        if (next && sf_is_comparison(node->op) && next->op == SF_OP_LITERAL)
            sf_put_compared(out, &sf_operand(node, 0)->term.meaning, next->constant);
        else if (next && sf_is_comparison(node->op) && next->op == SF_OP_NAME &&
                 (next->term.type == SF_TEXT || !strchr("/:[`", *next->term.text)))
            put_term(out, next, SF_BINDS_WHOLE + 1);
        else if (next)
            put_term(out, next, facts.precedence + 1);
    }
}
