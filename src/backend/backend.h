// What the driver asks of a backend. Outside src/backend/, no code knows which one is in use.
#pragma once

#include "base/hash.h"
#include "base/process.h"
#include "cache/fingerprint.h"
#include "formats/dump/dump.h"
#include "formats/index.h"

typedef struct InstalledKernel InstalledKernel; // known only to a backend with a Rebuilder

// One kernel that is wanted: a call, with the determinism to build it for.
typedef struct {
    const Call *call;
    const char *origin; // what messages call it: the path of a dump, or a kernel's name
    bool deterministic;
    const InstalledKernel *installed; // what to rebuild, or NULL; then `call` has only its type
} Request;

// The call with the request's determinism. It borrows the call's memory.
static inline Call request_call(const Request *request) {
    return call_twin(request->call, request->deterministic);
}

// What a request compiles to. Requests with equal digests share one compilation.
typedef struct {
    char *name;         // of the kernel's files, without a suffix; the caller frees it
    Digest digest;      // of all but the toolchain that decides the kernel's bytes
    double cost;        // a guess at the time to compile, to compare with others of this backend
    const char *folder; // of its files in a package; NULL for the call's type
    bool is_dynamic;    // it serves any shape, so its description has no launch values
} Recipe;

// A kernel's two files.
typedef struct {
    Text object, description;
} KernelFiles;

enum { KERNEL_FILE_LARGEST = 1 << 30 };

// One attempt at compiling. The backend fills the last three, and the caller frees them.
typedef struct {
    const char *folder; // new and empty
    double timeout;
    Command command;
    ProcessResult result;
    KernelFiles files;
} Attempt;

typedef struct Backend Backend;
typedef struct Tuning Tuning; // backend/tuning.h

typedef struct {
    const InstalledKernel *installed;
    const char *path;    // of its object in the package
    KernelLaunch launch; // unless it is dynamic
} RebuiltKernel;

typedef ARRAY(RebuiltKernel) RebuiltKernels;

// The further duties of a backend that compiles installed kernels again, rather than calls.
typedef struct {
    // A request lasts as long as the backend. `object` is the path of the kernel that ran `call`.
    bool (*find_name)(Backend *backend, const char *name, Request *request, Error *error);
    bool (*find_object)(Backend *backend, const char *object, const Call *call, Request *request,
                        Error *error);
    // Returns an object with a member for each file of the package's `config/<soc>/`, or NULL.
    cJSON *(*list)(const Backend *backend, const RebuiltKernels *kernels, Error *error);
} Rebuilder;

// A backend sets every string but `notice`.
struct Backend {
    const char *name;         // "host" or "cann"
    const char *soc;          // the folder of its kernels in a package
    const char *device;       // the chip or level, as users name it
    const char *toolkit;      // its version, or the C compiler's
    const char *version_line; // for a package's version.info
    const char *mode;         // "compile" or "tune"
    const char *program;      // the compiler's name, for logs
    const char *notice;       // a line for stdout, or NULL
    unsigned key_spelling;    // KEY_ flags
    unsigned other_spellings; // those that its runtime may expect instead
    bool checks_platform;     // its runtime tells kernels apart by core counts
    bool flattens_inputs;     // its runtime applies `valueDependIndex` to the flattened inputs
    int64_t cube_cores, vector_cores; // of the whole chip; 0 if unknown
    bool super_kernel;
    bool one_at_a_time;         // its compiler needs the device
    uint64_t assumed_peak;      // the memory of one compile, until it has been measured
    const Rebuilder *rebuilder; // NULL unless this is a debug build

    // Set by the driver before `prepare`, for what the backend learns about its toolchain.
    Cache *cache;             // keeps local notes
    Digest toolchain;         // the digest of `fingerprint`
    VariableChoice variables; // as in its options

    // Fails with ERROR_INVALID or ERROR_UNSUPPORTED for a request that cannot be compiled. Called
    // from many threads at once.
    bool (*describe)(const Backend *backend, const Request *request, Recipe *recipe, Error *error);
    // Adds all that decides a kernel's bytes and is not in its recipe.
    void (*fingerprint)(const Backend *backend, Fingerprint *fingerprint);
    // Called once before any compile, with a folder that lasts until the last. May be NULL.
    bool (*prepare)(Backend *backend, const char *folder, Error *error);
    // Chooses among kernels, after which `describe` and `compile` give the chosen ones. NULL unless
    // we tune and the compiler does not do that itself.
    bool (*tune)(Backend *backend, Tuning *tuning, Error *error);
    // Called from many threads at once.
    bool (*compile)(const Backend *backend, const Request *request, const Recipe *recipe,
                    Attempt *attempt, Error *error);
    // For people, if the backend can say more than call_describe does. May be NULL.
    void (*print_call)(const Call *call, Text *text);
    void (*close)(Backend *backend);
};

// In the order of -m's words, the first of which is empty.
typedef enum { MODE_DEFAULT, MODE_OPC, MODE_TUNE, MODE_AOE } CompileMode;

typedef struct {
    const char *soc_version; // -v
    CompileMode mode;
    bool super_kernel;
    const char *super_kernel_options; // `k=v:k=v`, or NULL
    const char *debug_config;         // -d, or NULL
    bool warm_opc;                    // fork each compile from one opc that has done its imports
    VariableChoice variables;         // --key-env and --ignore-env
} BackendOptions;

// Adds a call, for people.
void backend_print_call(const Backend *backend, const Call *call, Text *text);
// Takes NULL.
void backend_close(Backend *backend);
void kernel_files_free(KernelFiles *files);
// Whether a failed attempt is the machine's fault rather than the kernel's. If so, the error
// becomes ERROR_MACHINE. The attempt's folder must still be there.
bool attempt_blame_machine(const Attempt *attempt, Error *error);
void attempt_free(Attempt *attempt);
