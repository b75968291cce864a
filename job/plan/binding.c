#include "job/plan/binding.h"

#include "sketches/base/array.h"

#include <inttypes.h>
#include <stdio.h>

void sf_binding_free(sf_binding *binding) {
    sf_program_destroy(binding->program);
    free(binding->slots);
    free(binding->parts);
    free(binding->conditions);
    free(binding->keys);
    free(binding->carried);
    free(binding->carried_as);
    sf_strings_free(&binding->names);
    sf_buffer_free(&binding->companions);
    *binding = (sf_binding){0};
}

/* Names */

static sf_status add_slot(sf_binding *binding, sf_lookup *file, const sf_column *column, size_t *number,
                          sf_error *error) {
    for (*number = 0; *number < binding->slot_count; ++*number)
        if (binding->slots[*number].file == file &&
            strcmp(binding->slots[*number].column->selector, column->selector) == 0)
            return SF_OK;
    sf_slot *slot = SF_APPEND(binding->slots, binding->slot_count);
    if (!slot)
        return sf_out_of_memory(error);
    slot->file = file;
    slot->column = column;
    return SF_OK;
}

/* The input's own columns hide those of --with. */
static sf_status find_slot(sf_binding *binding, const char *name, const sf_column *beside, size_t *slot,
                           sf_error *error) {
    const sf_clauses *clauses = binding->clauses;
    const sf_column *column;
    bool absent;
    const sf_status status = sf_lookup_find(binding->file, name, beside, &column, &absent, error);
    if (status == SF_OK)
        return add_slot(binding, binding->file, column, slot, error);
    for (size_t i = 0; absent && i < clauses->request->with.count; i++) {
        sf_lookup *other = &clauses->with[i];
        sf_error failure;
        if (sf_lookup_find(other, name, NULL, &column, &absent, &failure) == SF_OK)
            return add_slot(binding, other, column, slot, error);
        if (!absent)
            return sf_fail_as(failure.kind, error, "%s: %s", other->path, failure.message);
    }
    if (absent && clauses->request->with.count)
        return sf_fail(error, "%s; nor is it in a file of --with", error->message);
    return status;
}

typedef struct {
    sf_binding *binding;
    const sf_column *beside; /* NULL until a definition has named its first column */
} search;

static sf_status find_input(void *context, const char *name, sf_input *input, sf_error *error) {
    search *near = context;
    sf_binding *binding = near->binding;
    size_t slot;
    SF_TRY(find_slot(binding, name, near->beside, &slot, error));
    const sf_column *column = binding->slots[slot].column;
    if (!near->beside && binding->slots[slot].file == binding->file)
        near->beside = column;
    const bool is_relative = sf_strings_contain(&binding->clauses->relative_names, name);
    // Which axes it has is known only once all are paired, so the grid sets them.
    *input = (sf_input){is_relative ? name : column->selector, column->type, &column->meaning, slot, .axes = 1};
    SF_TRY(sf_strings_add(&binding->names, name, error));
    return sf_strings_add(&binding->names, column->selector, error);
}

static sf_status bind_term(search *near, const sf_expression *expression, sf_term_use use, sf_term **term,
                           sf_error *error) {
    sf_binding *binding = near->binding;
    const sf_clauses *clauses = binding->clauses;
    if (!binding->program && !(binding->program = sf_program_create(clauses->request->source.isa)))
        return sf_out_of_memory(error);
    const sf_scope scope = {find_input, near, &clauses->lets, &clauses->sets, binding->file->path};
    // What does not suit one file may suit the others, so it is the file that is at fault.
    return sf_program_bind(binding->program, expression, use, &scope, term, error) == SF_OK ? SF_OK : SF_FAILED;
}

static sf_status bind_parts(search *near, const sf_part *parts, size_t count, sf_error *error) {
    sf_binding *binding = near->binding;
    for (const sf_part *part = parts; part < parts + count; part++) {
        sf_bound_part *bound = SF_APPEND(binding->parts, binding->part_count);
        if (!bound)
            return sf_out_of_memory(error);
        if (part->column && !near->beside)
            near->beside = part->column;
        SF_TRY(part->column ? add_slot(binding, binding->file, part->column, &bound->slot, error)
                            : bind_term(near, part->definition, SF_AS_VALUE, &bound->term, error));
    }
    return SF_OK;
}

static sf_status bind_clause(search *near, const sf_expression *expression, sf_term_use use, sf_term **term,
                             sf_error *error) {
    sf_binding *binding = near->binding;
    SF_TRY(bind_term(near, expression, use, term, error));
    bool *read = calloc(binding->slot_count + 1, sizeof *read);
    if (!read)
        return sf_out_of_memory(error);
    sf_term_mark_slots(*term, read);
    for (size_t i = 0; i < binding->slot_count; i++)
        if (read[i])
            sf_put_bytes(&binding->companions, binding->slots[i].column->selector,
                         strlen(binding->slots[i].column->selector) + 1);
    free(read);
    return sf_buffer_status(&binding->companions, error);
}

static sf_status bind_clauses(search *near, sf_error *error) {
    sf_binding *binding = near->binding;
    const sf_clauses *clauses = binding->clauses;
    for (size_t i = 0; i < clauses->where.count; i++) {
        sf_term *condition;
        SF_TRY(bind_clause(near, &clauses->where.items[i], SF_AS_CONDITION, &condition, error));
        size_t count;
        for (sf_term *const *conjunct = sf_term_conjuncts(&condition, &count); count--; conjunct++) {
            sf_term **added = SF_APPEND(binding->conditions, binding->condition_count);
            if (!added)
                return sf_out_of_memory(error);
            *added = *conjunct;
        }
    }
    for (size_t i = 0; i < clauses->keys.count; i++) {
        sf_term **key = SF_APPEND(binding->keys, binding->key_count);
        SF_TRY(key ? bind_clause(near, &clauses->keys.items[i], SF_AS_VALUE, key, error) : sf_out_of_memory(error));
    }
    if (clauses->weight.count)
        SF_TRY(bind_clause(near, clauses->weight.items, SF_AS_NUMBER, &binding->weight, error));
    return SF_OK;
}

/* Pairing */

typedef struct {
    char text[400];
} description;

/* Such as "time 365 x lat 180" or "6000 x 3". */
static description describe_axes(const sf_column *column) {
    description said = {"one value"};
    for (int axis = 0, length = 0; axis < column->rank && length < (int)sizeof said.text; axis++) {
        const sf_column_axis *own = &column->axes[axis];
        length += snprintf(said.text + length, sizeof said.text - (size_t)length, "%s%s%s%" PRIu64, axis ? " x " : "",
                           own->name ? own->name : "", own->name ? " " : "", own->length);
    }
    return said;
}

static bool same_name(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool sf_same_axes(const sf_column *a, const sf_column *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->axes[axis].length == b->axes[axis].length && same_name(a->axes[axis].name, b->axes[axis].name);
    return same;
}

/* Whether every axis has a name that no other has. */
static bool is_named(const sf_column *column) {
    for (int axis = 0; axis < column->rank; axis++)
        for (int other = 0; other <= axis; other++)
            if (!column->axes[axis].name ||
                (other < axis && same_name(column->axes[axis].name, column->axes[other].name)))
                return false;
    return true;
}

static int long_axes(const sf_column *column) {
    int count = 0;
    for (int axis = 0; axis < column->rank; axis++)
        count += column->axes[axis].length != 1;
    return count;
}

static sf_status carry(sf_binding *binding, const char *name, const sf_column *beside, sf_error *error) {
    size_t *slot = SF_APPEND(binding->carried, binding->carried_count);
    return slot ? find_slot(binding, name, beside, slot, error) : sf_out_of_memory(error);
}

/* What only rides along must not lead, or each row would count once for each of its components. */
static sf_status bind_carried(const search *near, sf_error *error) {
    enum { MOST_COMPONENTS = 256 };
    sf_binding *binding = near->binding;
    const sf_strings *names = &binding->clauses->request->carried;
    if (names->count && !(binding->carried_as = calloc(names->count, sizeof *binding->carried_as)))
        return sf_out_of_memory(error);
    int axes = 0;
    for (size_t i = 0; i < binding->slot_count; i++)
        if (binding->slots[i].file == binding->file && long_axes(binding->slots[i].column) > axes)
            axes = long_axes(binding->slots[i].column);
    for (size_t i = 0; i < names->count; i++) {
        const sf_column *column = NULL;
        if (sf_lookup_find(binding->file, names->items[i], near->beside, &column, &(bool){0}, error) == SF_OK &&
            long_axes(column) > axes) {
            if (column->rank != 2 || column->axes[1].length > MOST_COMPONENTS)
                return sf_fail(error, "%s has the shape %s, and so more than a few values for each row",
                               column->selector, column->shape);
            binding->carried_as[i].components = column->axes[1].length;
        }
        for (size_t k = 0; column && k < binding->carried_as[i].components; k++) {
            char *component = NULL;
            const sf_status status = asprintf(&component, "%s[%zu]", column->selector, k) < 0
                                         ? sf_out_of_memory(error)
                                         : carry(binding, component, NULL, error);
            free(component);
            SF_TRY(status);
        }
        SF_TRY(binding->carried_as[i].components ? SF_OK : carry(binding, names->items[i], near->beside, error));
        binding->carried_as[i].meaning = &binding->slots[binding->carried[binding->carried_count - 1]].column->meaning;
    }
    return SF_OK;
}

static bool pair_by_name(const sf_column *lead, const sf_column *column, int *lead_axes) {
    for (int axis = 0; axis < column->rank; axis++) {
        int found = lead->rank - 1;
        while (found >= 0 && !same_name(lead->axes[found].name, column->axes[axis].name))
            found--;
        lead_axes[axis] = found;
        if (column->axes[axis].length != (found < 0 ? 1 : lead->axes[found].length))
            return false;
    }
    return true;
}

/* Lays the column's long axes on the lead's, from the first on or from the last back. */
static bool pair_long_axes(const sf_column *lead, const sf_column *column, bool from_last, int *lead_axes) {
    for (int i = 0, taken = 0; i < column->rank; i++) {
        const int axis = from_last ? column->rank - 1 - i : i;
        lead_axes[axis] = -1;
        while (column->axes[axis].length != 1 && lead_axes[axis] < 0 && taken < lead->rank) {
            const int next = from_last ? lead->rank - 1 - taken++ : taken++;
            lead_axes[axis] = lead->axes[next].length == 1 ? -1 : next;
        }
        if (column->axes[axis].length != (lead_axes[axis] < 0 ? 1 : lead->axes[lead_axes[axis]].length))
            return false;
    }
    return true;
}

static bool pair_by_shape(const sf_column *lead, const sf_column *column, int *lead_axes) {
    bool fits = column->rank == lead->rank;
    for (int axis = 0; fits && axis < column->rank; axis++) {
        lead_axes[axis] = column->axes[axis].length == lead->axes[axis].length ? axis : -1;
        fits = lead_axes[axis] >= 0 || column->axes[axis].length == 1;
    }
    if (!fits) { // N beside N x N could mean either axis.
        const int own = long_axes(column);
        const bool is_ambiguous = own && own < long_axes(lead) && pair_long_axes(lead, column, true, lead_axes);
        fits = !is_ambiguous && pair_long_axes(lead, column, false, lead_axes);
    }
    for (int axis = 0; fits && axis < column->rank; axis++) {
        const char *name = column->axes[axis].name,
                   *other = lead_axes[axis] < 0 ? NULL : lead->axes[lead_axes[axis]].name;
        fits = !name || !other || same_name(name, other);
    }
    return fits;
}

static bool is_coordinate(const sf_column *lead, const sf_column *column) {
    for (int axis = 0; axis < lead->rank; axis++)
        if (same_name(lead->axes[axis].coordinate, column->selector))
            return true;
    return false;
}

static sf_status pair(const sf_binding *binding, sf_slot *slot, sf_error *error) {
    const sf_column *lead = sf_binding_lead(binding), *column = slot->column;
    slot->in_step = column == lead;
    if (slot->in_step)
        return SF_OK;
    if (lead->rank > SF_MOST_AXES || column->rank > SF_MOST_AXES)
        return sf_fail(error, "%s and %s are not paired, as one has over %d axes", lead->selector, column->selector,
                       SF_MOST_AXES);
    if (!(is_named(lead) && is_named(column) ? pair_by_name : pair_by_shape)(lead, column, slot->lead_axes))
        return sf_fail(error, "%s has the shape %s but %s has %s, so their rows do not pair up", lead->selector,
                       describe_axes(lead).text, column->selector, describe_axes(column).text);
    bool in_order = true;
    uint64_t stride = 1;
    for (int axis = column->rank - 1, later = lead->rank; axis >= 0; stride *= column->axes[axis--].length) {
        const int along = slot->lead_axes[axis];
        if (along < 0 || along >= SF_MOST_AXES)
            continue;
        slot->axes |= UINT64_C(1) << along;
        slot->strides[along] = stride;
        if (column->axes[axis].length != 1) {
            in_order &= along < later;
            later = along;
        }
    }
    // A coordinate crops its axis, also in a file where the other axes happen to have one place each.
    slot->in_step = in_order && column->rows == lead->rows && long_axes(column) == long_axes(lead) &&
                    !(lead->rank > 1 && is_coordinate(lead, column));
    return SF_OK;
}

static sf_status find_reduced_axes(sf_binding *binding, sf_error *error) {
    const sf_column *lead = sf_binding_lead(binding);
    const sf_strings *over = &binding->clauses->over;
    if (over->count && lead->rank > SF_MOST_AXES)
        return sf_fail(error, "%s has over %d axes, which is the limit of --over", lead->selector, SF_MOST_AXES);
    for (size_t i = 0; i < over->count; i++) {
        uint64_t named = 0, numbered = 0;
        for (int axis = 0; axis < lead->rank; axis++) {
            char number[16];
            snprintf(number, sizeof number, "%d", axis);
            named |= (uint64_t)same_name(over->items[i], lead->axes[axis].name) << axis;
            numbered |= (uint64_t)same_name(over->items[i], number) << axis;
        }
        if (!named && !numbered)
            return sf_fail(error, "%s has no axis '%s': its shape is %s, and its axes are also numbered from 0",
                           lead->selector, over->items[i], describe_axes(lead).text);
        binding->reduced |= named ? named : numbered;
    }
    return SF_OK;
}

sf_status sf_binding_start(sf_binding *binding, sf_clauses *clauses, sf_lookup *file, const sf_part *parts,
                           size_t count, sf_error *error) {
    *binding = (sf_binding){.clauses = clauses, .file = file, .is_lone = count == 1 && parts->column};
    search near = {binding, NULL};
    SF_TRY(bind_parts(&near, parts, count, error));
    SF_TRY(bind_clauses(&near, error));
    SF_TRY(bind_carried(&near, error));
    const sf_column *lead = NULL;
    for (size_t i = 0; i < binding->slot_count; i++) {
        const sf_column *column = binding->slots[i].column;
        const int more = lead ? long_axes(column) - long_axes(lead) : 1;
        if (binding->slots[i].file == file &&
            (more > 0 || (more == 0 && lead->rank < column->rank && clauses->over.count))) {
            lead = column;
            binding->lead = i;
        }
    }
    if (!lead)
        return sf_fail(error, "%s reads no column of the input, so it has no rows", parts->definition->name);
    for (size_t i = 0; i < binding->slot_count; i++)
        SF_TRY(pair(binding, &binding->slots[i], error));
    return find_reduced_axes(binding, error);
}

static bool is_tally(const sf_binding *binding) {
    const sf_clauses *clauses = binding->clauses;
    return binding->is_lone && !binding->companions.length && !binding->condition_count && !binding->weight &&
           !clauses->over.count && !clauses->request->carried.count && !clauses->request->needs_row_numbers;
}

sf_status sf_binding_add(sf_binding *binding, const sf_part *parts, size_t count, sf_error *error) {
    const size_t known = binding->slot_count;
    SF_TRY(bind_parts(&(search){binding, NULL}, parts, count, error));
    for (size_t i = known; i < binding->slot_count; i++) {
        binding->slots[i].in_step = true; // The fields of a record are tallied each by itself, whatever their shapes.
        if (!is_tally(binding))
            SF_TRY(pair(binding, &binding->slots[i], error));
    }
    return SF_OK;
}

void sf_binding_mark_slots(const sf_binding *binding, bool *read) {
    for (size_t i = 0; i < binding->condition_count; i++)
        sf_term_mark_slots(binding->conditions[i], read);
    for (size_t i = 0; i < binding->key_count; i++)
        sf_term_mark_slots(binding->keys[i], read);
    for (size_t i = 0; i < binding->part_count; i++)
        if (binding->parts[i].term)
            sf_term_mark_slots(binding->parts[i].term, read);
    if (binding->weight)
        sf_term_mark_slots(binding->weight, read);
    for (size_t i = 0; i < binding->carried_count; i++)
        read[binding->carried[i]] = true;
}

bool sf_binding_needs_grid(const sf_binding *binding) {
    bool needs = binding->clauses->over.count || (sf_binding_lead(binding)->sparse && !is_tally(binding));
    for (size_t i = 0; i < binding->slot_count; i++)
        needs |= !binding->slots[i].in_step;
    for (size_t i = 0; i < binding->condition_count; i++)
        needs |= !binding->conditions[i]->axes;
    return needs;
}

sf_walk sf_binding_walk(const sf_binding *binding) {
    if (is_tally(binding))
        return SF_WALK_TALLY;
    const sf_column *lead = sf_binding_lead(binding);
    for (size_t i = 0; i < binding->slot_count; i++)
        if (binding->slots[i].in_step && binding->slots[i].column->tiling != lead->tiling)
            return SF_WALK_ROWS;
    return sf_binding_needs_grid(binding) && !lead->plain ? SF_WALK_ROWS : SF_WALK_STORED;
}
