#include "io/formats/hdf5/library.h"

#include "io/reading.h"
#include "io/write/text.h"
#include "sketches/base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if !H5_VERSION_GE(1, 10, 7)
#error "HDF5 1.10.7 or later is needed"
#endif

static bool has_spare_descriptor(void) {
    const int spare = open("/", O_PATH | O_CLOEXEC);
    return spare >= 0 && close(spare) == 0;
}

static sf_error_kind kind_of(const H5E_error2_t *entry) {
    const char *number = strstr(entry->desc, "errno = ");
    const int cause = number ? (int)strtol(number + strlen("errno = "), NULL, 10) : 0;
    if (cause && cause != EINVAL && cause != EOVERFLOW) // Those two come of a damaged address.
        return sf_errno_kind(cause);
    if (entry->min_num == H5E_NOSPACE || entry->min_num == H5E_CANTALLOC)
        return errno == ENOMEM ? SF_NO_MEMORY : SF_BAD_INPUT;
    // Why a file behind a link did not open is not kept.
    return entry->min_num == H5E_CANTOPENFILE && !has_spare_descriptor() ? SF_SYSTEM : SF_BAD_INPUT;
}

static herr_t read_entry(unsigned depth, const H5E_error2_t *entry, void *context) {
    (void)depth;
    sf_h5_reason *reason = context;
    // The search for plugins leaves complaints about every library that it passed over.
    if (entry->maj_num == H5E_PLUGIN || !entry->desc)
        return 0;
    if (!*reason->text)
        snprintf(reason->text, sizeof reason->text, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    if (reason->kind == SF_BAD_INPUT)
        reason->kind = kind_of(entry);
    return 0;
}

sf_h5_reason sf_h5_why(void) {
    sf_h5_reason reason = {"", SF_BAD_INPUT};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, read_entry, &reason);
    if (!*reason.text)
        snprintf(reason.text, sizeof reason.text, "HDF5 gives no reason");
    return reason;
}

static bool is_of_a_newer_version(const sf_h5_reason *reason) {
    return strstr(reason->text, "version number") || strstr(reason->text, "unknown datatype class");
}

sf_status sf_h5_fail_for(sf_h5_reason reason, const char *what, sf_error *error) {
    if (reason.kind == SF_NO_MEMORY)
        return sf_out_of_memory(error);
    if (reason.kind == SF_SYSTEM)
        return sf_fail_as(SF_SYSTEM, error, "HDF5 cannot read it: %s",
                          has_spare_descriptor() ? reason.text
                                                 : "too many files are open; raise the limit with ulimit -n");
    if (!is_of_a_newer_version(&reason))
        return sf_fail(error, "%s: %s", what, reason.text);
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    return sf_fail(
        error,
        "it was written by a newer HDF5 than this build's %u.%u.%u, unless it is damaged (%s); build sketchfold "
        "against a newer one, as environment.yml does, or have it written in the default format",
        major, minor, release, reason.text);
}

sf_status sf_h5_check(int64_t outcome, const char *doing, sf_error *error) {
    if (outcome >= 0)
        return SF_OK;
    char what[128];
    snprintf(what, sizeof what, "cannot %s", doing);
    return sf_h5_fail(what, error);
}

/* The library calls this for each failure, also one that its caller takes for a no. */
static herr_t note_failure(hid_t stack, void *context) {
    (void)stack, (void)context;
    if (!sf_reading_path())
        return 0;
    const sf_h5_reason reason = sf_h5_why();
    sf_error error;
    if (reason.kind != SF_BAD_INPUT && sf_h5_fail_for(reason, "", &error) != SF_OK)
        sf_reading_note(&error);
    return 0;
}

/* The library reads the variable once, when it starts. Unlike a property list, that reaches the files behind links. */
static void start_without_locks(void) {
    static const char variable[] = "HDF5_USE_FILE_LOCKING";
    const char *value = getenv(variable);
    char *before = value ? strdup(value) : NULL;
    setenv(variable, "FALSE", 1);
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE);
    if (before)
        setenv(variable, before, 1);
    else
        unsetenv(variable);
    free(before);
}

void sf_h5_start(void) {
    static bool started;
    if (!started)
        start_without_locks();
    started = true;
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL); // Another user of the library may have replaced it.
}

bool sf_h5_is_swmr(int descriptor) {
    enum { VERSION_AT = 8, FLAGS_AT = 11, SWMR_WRITE = 4 };
    uint8_t start[FLAGS_AT + 1];
    for (off_t at = 0; pread(descriptor, start, sizeof start, at) == sizeof start; at = at ? 2 * at : 512)
        if (memcmp(start, "\x89HDF\r\n\x1a\n", VERSION_AT) == 0)
            return start[VERSION_AT] >= 3 && start[FLAGS_AT] & SWMR_WRITE;
    return false;
}

/* What a writer in this process has not flushed is in the library's cache, which our own reads would miss. */
static sf_status refuse_own_writer(hid_t *file, sf_error *error) {
    unsigned intent = 0;
    if (H5Fget_intent(*file, &intent) < 0 || !(intent & H5F_ACC_RDWR))
        return SF_OK;
    H5Fclose(*file);
    *file = H5I_INVALID_HID;
    return sf_fail_as(SF_SYSTEM, error, "this process has it open for writing; close it first");
}

sf_status sf_h5_open_file(const char *path, hid_t *file, sf_error *error) {
    sf_h5_start();
    SF_H5_SCOPED access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(access);
    H5Pset_cache(access, 0, 521, 0, 0); // Each chunk is asked for once, so a cache of them is only a copy.
    H5Pset_file_locking(access, false, true);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const unsigned mode = descriptor >= 0 && sf_h5_is_swmr(descriptor) ? H5F_ACC_SWMR_READ : 0;
    if (descriptor >= 0)
        close(descriptor);
    if ((*file = H5Fopen(path, H5F_ACC_RDONLY | mode, access)) >= 0)
        return refuse_own_writer(file, error);
    sf_h5_reason reason = sf_h5_why();
    // h5py or netCDF4 has it open in this process, and the library then wants their settings.
    if (strstr(reason.text, "file locking") && (*file = H5Fopen(path, H5F_ACC_RDONLY | mode, H5P_DEFAULT)) >= 0)
        return refuse_own_writer(file, error);
    if (strstr(reason.text, "truncated file"))
        return sf_fail(error, "the HDF5 file is truncated; copy it again, or let its writer finish (%s)", reason.text);
    if (!strstr(reason.text, "already open for"))
        return sf_h5_fail_for(reason, "cannot open it as HDF5", error);
    // As newer versions do when locking is off, overlook the writer's mark. This clears it in memory only.
    if (H5Pset(access, "clear_status_flags", &(hbool_t){true}) >= 0 &&
        (*file = H5Fopen(path, H5F_ACC_RDONLY, access)) >= 0)
        return SF_OK;
    return sf_fail(error, "the HDF5 file is marked as half written; let its writer finish or, if that crashed, "
                          "clear the mark with: h5clear -s FILE");
}

/* The system's own words for a full disk say more than the library's. */
sf_status sf_h5_check_written(int64_t outcome, sf_error *error) {
    if (outcome < 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO))
        return sf_fail_as(sf_errno_kind(errno), error, "cannot write it: %s", strerror(errno));
    return sf_h5_check(outcome, "write it", error);
}

void sf_h5_close(hid_t id) {
    if (id > 0)
        H5Idec_ref(id);
}

char *sf_h5_file_path(hid_t object) {
    ssize_t length = H5Fget_name(object, NULL, 0);
    char *path = length >= 0 ? calloc((size_t)length + 1, 1) : NULL;
    if (path)
        H5Fget_name(object, path, (size_t)length + 1);
    return path;
}

bool sf_h5_has_plain_addresses(hid_t object, uint64_t *user_block) {
    SF_H5_SCOPED file = H5Iget_file_id(object);
    SF_H5_SCOPED creation = H5Fget_create_plist(file);
    size_t address_bytes = 0, length_bytes = 0;
    hsize_t size = 0;
    H5Pget_sizes(creation, &address_bytes, &length_bytes);
    H5Pget_userblock(creation, &size);
    *user_block = size;
    return address_bytes == 8 && length_bytes == 8;
}

hid_t sf_h5_dataset_access(size_t cache_bytes, const char *external_folder) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, cache_bytes, H5D_CHUNK_CACHE_W0_DEFAULT);
    if (external_folder)
        H5Pset_efile_prefix(access, external_folder);
    return access;
}

static int descriptor_of(hid_t object) {
    SF_H5_SCOPED file = H5Iget_file_id(object);
    void *handle = NULL;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 && handle ? *(int *)handle : -1;
}

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t object_info;
#define GET_OBJECT_INFO H5Oget_info_by_name3
#define OBJECT_ADDRESS token
#else
typedef H5O_info_t object_info;
#define GET_OBJECT_INFO H5Oget_info_by_name2
#define OBJECT_ADDRESS addr
#endif

H5O_type_t sf_h5_object_type(hid_t location, const char *name) {
    object_info info;
    return GET_OBJECT_INFO(location, name, &info, H5O_INFO_BASIC, H5P_DEFAULT) < 0 ? H5O_TYPE_UNKNOWN : info.type;
}

sf_h5_place sf_h5_place_of(hid_t object) {
    sf_h5_place place = {.descriptor = descriptor_of(object)};
    object_info info = {.num_attrs = 1};
    GET_OBJECT_INFO(object, ".", &info, H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS, H5P_DEFAULT);
    memcpy(&place.address, &info.OBJECT_ADDRESS, sizeof place.address);
    struct stat facts = {0};
    fstat(place.descriptor, &facts);
    place.identity = sf_seed_for(facts.st_ino, place.address); // The library numbers a file anew at each opening.
    place.has_attributes = info.num_attrs > 0;
    place.file_size = (uint64_t)facts.st_size;
    return place;
}

sf_h5_axes sf_h5_axes_of(int rank, const uint64_t *axes) {
    sf_h5_axes converted = {{0}};
    for (int axis = 0; axis < rank; axis++)
        converted.at[axis] = axes[axis];
    return converted;
}

herr_t sf_h5_select_box(hid_t space, int rank, const sf_box *box) {
    if (!rank)
        return 0;
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, sf_h5_axes_of(rank, box->origin).at, NULL,
                               sf_h5_axes_of(rank, box->extent).at, NULL);
}

sf_status sf_h5_put_attribute(hid_t object, const char *name, hid_t type, size_t count, const void *values,
                              sf_error *error) {
    SF_H5_SCOPED space = count ? H5Screate_simple(1, &(hsize_t){count}, NULL) : H5Screate(H5S_SCALAR);
    SF_H5_SCOPED attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    SF_TRY(sf_h5_check_written(attribute, error));
    return sf_h5_check_written(H5Awrite(attribute, type, values), error);
}

sf_status sf_h5_put_text_attribute(hid_t object, const char *name, const char *text, sf_error *error) {
    sf_buffer clean = {0};
    sf_put_utf8(&clean, sf_text_of(text));
    sf_put_u8(&clean, 0);
    SF_H5_SCOPED type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, clean.length);
    const sf_status status =
        clean.failed ? sf_out_of_memory(error) : sf_h5_put_attribute(object, name, type, 0, clean.bytes, error);
    sf_buffer_free(&clean);
    return status;
}

sf_status sf_h5_put_text_attributes(hid_t object, const sf_strings *pairs, sf_error *error) {
    for (size_t i = 0; i + 1 < pairs->count; i += 2)
        SF_TRY(sf_h5_put_text_attribute(object, pairs->items[i], pairs->items[i + 1], error));
    return SF_OK;
}
