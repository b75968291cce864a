#include "io/formats/hdf5/types.h"

#include "io/formats/binary/dtype.h"

static sf_status follow_pointers(void *context, sf_elements *elements, sf_loaded *loaded, sf_error *error) {
    (void)context, (void)error;
    for (size_t i = 0; i < elements->count; i++) {
        const char *string;
        memcpy(&string, elements->bytes + i * elements->stride, sizeof string);
        loaded->texts[i] = sf_text_of(string ? string : "");
    }
    return SF_OK;
}

static const char *describe_integer(hid_t type, bool is_signed, sf_layout *layout) {
    size_t size = H5Tget_size(type), bits = H5Tget_precision(type);
    int bits_at = H5Tget_offset(type);
    if (!bits || bits > 64 || size > 16 || bits_at < 0 || (size_t)bits_at + bits > 8 * size)
        return "its integers have more than 64 bits";
    *layout = sf_layout_integer(is_signed, size, H5Tget_order(type) == H5T_ORDER_BE);
    layout->bits = (int)bits;
    layout->bits_at = bits_at;
    return NULL;
}

static const char *describe_float(hid_t type, sf_layout *layout) {
    size_t size = H5Tget_size(type), sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    H5T_order_t order = H5Tget_order(type);
    if (H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) < 0 || size > 16 ||
        (order != H5T_ORDER_LE && order != H5T_ORDER_BE) || !exponent_bits || exponent_bits > 15 || !mantissa_bits ||
        sign_at >= 8 * size || exponent_at + exponent_bits > 8 * size || mantissa_at + mantissa_bits >= 8 * size ||
        H5Tget_ebias(type) >> 16)
        return "its floating-point format is not one that is read";
    *layout = (sf_layout){.kind = SF_STORED_FLOAT, .size = size, .big_endian = order == H5T_ORDER_BE};
    layout->format = (sf_float_format){(int)sign_at,
                                       (int)exponent_at,
                                       (int)exponent_bits,
                                       (int)mantissa_at,
                                       (int)mantissa_bits,
                                       (int)H5Tget_ebias(type),
                                       H5Tget_norm(type) != H5T_NORM_IMPLIED};
    return NULL;
}

static sf_layout string_layout(hid_t type) {
    if (H5Tis_variable_str(type) > 0)
        return (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = sizeof(char *), .find = follow_pointers};
    H5T_str_t pad = H5Tget_strpad(type);
    sf_padding padding = pad == H5T_STR_NULLPAD    ? SF_PADDED_WITH_ZEROS
                         : pad == H5T_STR_SPACEPAD ? SF_PADDED_WITH_SPACES
                                                   : SF_ENDS_AT_ZERO;
    return (sf_layout){.kind = SF_STORED_BYTES, .size = H5Tget_size(type), .padding = padding};
}

static sf_status add_label(hid_t type, unsigned index, sf_record_field *field, sf_loaded *loaded, sf_error *error) {
    uint8_t stored[16];
    SF_TRY(sf_h5_check(H5Tget_member_value(type, index, stored), "read its labels", error));
    SF_TRY(sf_layout_load(&field->layout, SF_ISA_BASELINE, &(sf_elements){stored, 0, 1}, loaded, error));
    char *name = H5Tget_member_name(type, index);
    if (!name)
        return sf_h5_check(-1, "read its labels", error);
    sf_status status =
        sf_labels_add(&field->labels, *loaded->words, (sf_value){.type = SF_TEXT, .text = sf_text_of(name)}, error);
    H5free_memory(name);
    return status;
}

static bool has_label(const sf_labels *labels, uint64_t code, const char *name) {
    const sf_label *label = sf_labels_find(labels, code);
    return label && strcmp(label->value.text.bytes, name) == 0;
}

static sf_status describe_enum(hid_t type, sf_record_field *field, sf_error *error) {
    SF_H5_SCOPED base = H5Tget_super(type);
    field->problem = describe_integer(base, H5Tget_sign(base) == H5T_SGN_2, &field->layout);
    if (field->problem || field->layout.size != H5Tget_size(type))
        return SF_OK;
    sf_loaded loaded;
    for (int i = 0, count = H5Tget_nmembers(type); i < count; i++)
        SF_TRY(add_label(type, (unsigned)i, field, &loaded, error));
    sf_labels_sort(&field->labels);
    // This is how h5py writes booleans, and they should equal those of every other writer.
    field->is_boolean =
        field->labels.count == 2 && has_label(&field->labels, 0, "FALSE") && has_label(&field->labels, 1, "TRUE");
    if (field->is_boolean)
        sf_labels_free(&field->labels);
    return SF_OK;
}

/* h5py stores the NumPy types that HDF5 lacks, such as datetimes, as opaque ones with the type in their tag. */
static bool add_tagged(hid_t type, sf_fields *fields) {
    static const char mark[] = "NUMPY:";
    char *tag = H5Tget_tag(type);
    size_t first = fields->count;
    uint64_t size;
    sf_error ignored;
    bool added = tag && strncmp(tag, mark, strlen(mark)) == 0 &&
                 sf_dtype_add_scalar(tag + strlen(mark), fields, &size, &ignored) == SF_OK && size == H5Tget_size(type);
    H5free_memory(tag);
    if (!added)
        sf_fields_cut(fields, first);
    return added;
}

static sf_status add_leaf(hid_t type, H5T_class_t class, sf_fields *fields, sf_error *error) {
    sf_record_field *field;
    SF_TRY(sf_fields_add(fields, &field, error));
    if (class == H5T_ENUM)
        return describe_enum(type, field, error);
    if (class == H5T_INTEGER || class == H5T_BITFIELD)
        field->problem = describe_integer(type, class == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2, &field->layout);
    else if (class == H5T_FLOAT)
        field->problem = describe_float(type, &field->layout);
    else if (class == H5T_STRING && (H5Tget_cset(type) > H5T_CSET_UTF8 || H5Tget_strpad(type) > H5T_STR_SPACEPAD))
        return sf_fail(error, "its type is damaged");
    else if (class == H5T_STRING)
        field->layout = string_layout(type);
    else if (class == H5T_VLEN)
        field->problem =
            "it holds sequences of varying length, or pickled objects; from pandas, save with format='table'";
    else if (class == H5T_TIME)
        field->problem = "it has HDF5's time type, whose meaning is not defined; store times as integers";
    else
        field->problem = class == H5T_REFERENCE ? "it holds references to other objects, not values"
                                                : "it holds opaque bytes, or a type that is not read";
    return SF_OK;
}

static sf_status add_type(hid_t type, int depth, sf_fields *fields, sf_error *error);

static sf_status add_member(hid_t type, unsigned index, int depth, sf_fields *fields, sf_error *error) {
    size_t first = fields->count, offset = H5Tget_member_offset(type, index);
    SF_H5_SCOPED member = H5Tget_member_type(type, index);
    SF_TRY(add_type(member, depth + 1, fields, error));
    if (offset + H5Tget_size(member) > H5Tget_size(type))
        return sf_fail(error, "its type is damaged");
    char *name = H5Tget_member_name(type, index);
    sf_status status =
        name ? sf_fields_nest(fields, first, name, offset, error) : sf_h5_check(-1, "read its type", error);
    H5free_memory(name);
    return status;
}

static sf_status add_array(hid_t type, int depth, sf_fields *fields, sf_error *error) {
    SF_H5_SCOPED base = H5Tget_super(type);
    size_t first = fields->count;
    SF_TRY(add_type(base, depth + 1, fields, error));
    hsize_t dims[H5S_MAX_RANK];
    uint64_t size = H5Tget_size(base);
    for (int axis = H5Tget_array_dims2(type, dims); axis-- > 0;)
        SF_TRY(sf_dtype_repeat(fields, first, 1, &(uint64_t){dims[axis]}, &size, error));
    return size <= H5Tget_size(type) ? SF_OK : sf_fail(error, "its type is damaged");
}

#if H5_VERSION_GE(2, 0, 0)
/* As a record of two floats, named as h5py names them. */
static sf_status add_complex(hid_t type, sf_fields *fields, sf_error *error) {
    SF_H5_SCOPED part = H5Tget_super(type);
    if (2 * H5Tget_size(part) != H5Tget_size(type))
        return sf_fail(error, "its type is damaged");
    for (size_t i = 0; i < 2; i++) {
        SF_TRY(add_leaf(part, H5T_FLOAT, fields, error));
        SF_TRY(sf_fields_nest(fields, fields->count - 1, i ? "i" : "r", i * H5Tget_size(part), error));
    }
    return SF_OK;
}
#endif

static sf_status add_type(hid_t type, int depth, sf_fields *fields, sf_error *error) {
    if (depth > SF_DEEPEST_NESTING)
        return sf_fail(error, "its type is nested more than %d deep, which is the limit", SF_DEEPEST_NESTING);
    H5T_class_t class = H5Tget_class(type);
    SF_TRY(sf_h5_check(class, "read its type", error));
    if (class == H5T_ARRAY)
        return add_array(type, depth, fields, error);
#if H5_VERSION_GE(2, 0, 0)
    if (class == H5T_COMPLEX)
        return add_complex(type, fields, error);
#endif
    if (class == H5T_OPAQUE && add_tagged(type, fields))
        return SF_OK;
    if (class != H5T_COMPOUND)
        return add_leaf(type, class, fields, error);
    for (int i = 0, count = H5Tget_nmembers(type); i < count; i++)
        SF_TRY(add_member(type, (unsigned)i, depth, fields, error));
    return SF_OK;
}

sf_status sf_h5_fields_of(hid_t type, sf_fields *fields, sf_error *error) {
    size_t size = H5Tget_size(type);
    if (size > SF_LARGEST_ELEMENT)
        return sf_fail(error, "one element takes %zu bytes, and the limit is %d MiB", size, SF_LARGEST_ELEMENT >> 20);
    SF_TRY(add_type(type, 0, fields, error));
    return size && fields->count ? SF_OK : sf_fail(error, "its elements hold nothing");
}

bool sf_h5_type_varies(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ARRAY) {
        SF_H5_SCOPED base = H5Tget_super(type);
        return sf_h5_type_varies(base);
    }
    for (int i = class == H5T_COMPOUND ? H5Tget_nmembers(type) : 0; i-- > 0;) {
        SF_H5_SCOPED member = H5Tget_member_type(type, (unsigned)i);
        if (sf_h5_type_varies(member))
            return true;
    }
    return class == H5T_VLEN || class == H5T_REFERENCE || (class == H5T_STRING && H5Tis_variable_str(type) > 0);
}
