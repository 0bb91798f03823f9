#include "backend/cann/variables.h"

#include "cache/environment.h"
#include "cache/mentions.h"

// Patterns, with spaces between them.
static const char families[] =
    "ASCEND* ASC_* ACL_* ACLNN_* AICPU_* AOE_* ATB_* BISHENG_* CANN_* CCE_* CCEC_* FE_* GE_* "
    "HCCL_* NPU_* OPC_* OP_* SKT_* TBE_* TE_* TIK_* TOOLCHAIN_* TUNE_* TVM_* "
    // Known to be read, though of no family.
    "BUILD_KERNEL_SRC CLOSE_MATMUL_K_SHIFT HI_PYTHON "
    // Those of the interpreter, the loader and the C++ compiler.
    "PYTHON* LD_* CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH CCC_OVERRIDE_OPTIONS";

static const char *const left_out[] = {
    // The key has what they lead to instead.
    "PATH PYTHONPATH LD_LIBRARY_PATH HOME TUNE_BANK_PATH ASCEND_OPP_PATH ASCEND_HOME_PATH "
    "ASCEND_CUSTOM_OPP_PATH ASCEND_CACHE_PATH TVM_LIBRARY_PATH",
    // Those of our library.
    "STATIC_KERNEL_*",
    // The shell, the terminal and the login.
    "_ PWD OLDPWD SHLVL SHELL USER LOGNAME MAIL HOSTNAME HOST LANG LANGUAGE LC_* TZ TMPDIR TMP "
    "TEMP TERM TERM_* COLORTERM NO_COLOR COLUMNS LINES LS_COLORS LESS* PAGER EDITOR VISUAL PS[1-4] "
    "PROMPT_COMMAND HIST* BASH_FUNC_* DISPLAY WINDOW WINDOWID STY TMUX TMUX_* SSH_* SUDO_* XDG_* "
    "DBUS_* VSCODE_* INVOCATION_ID JOURNAL_STREAM SYSTEMD_* MANPATH CMAKE_* MAKEFLAGS MAKELEVEL "
    "MFLAGS PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE",
    // Schedulers, launchers and CI.
    "SLURM_* SLURMD_* SRUN_* SBATCH_* SALLOC_* PBS_* LSB_* OMPI_* PMI_* PMIX_* HYDRA_* "
    "TORCHELASTIC_* RAY_* RANK RANK_* *_RANK *_RANK_ID WORLD_SIZE *_WORLD_SIZE ROLE_NAME "
    "MASTER_ADDR MASTER_IP JOB_ID JOB_NAME JOB_COMPLETION_INDEX CI CI_* GITHUB_* GITLAB_* "
    "RUNNER_* JENKINS_* BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL",
    // Kubernetes, and what it makes for each service.
    "KUBERNETES_* POD_* NODE_NAME *_SERVICE_HOST *_SERVICE_PORT_* *_PORT *_PORT_[0-9]*_TCP* "
    "*_PORT_[0-9]*_UDP* *_PORT_[0-9]*_SCTP*",
    // Frameworks, of which opc imports none.
    "VLLM_* HF_* PYTORCH_* TORCH_* TORCHINDUCTOR_* GLOO_* NCCL_* OMP_NUM_THREADS",
    // CANN's devices, logs and transports.
    "DEVICE_ID ASCEND_DEVICE_ID *_VISIBLE_DEVICES ASCEND_*LOG_* ASCEND_WORK_PATH "
    "TE_PARALLEL_COMPILER PROFILING_* HCCL_IF_IP HCCL_SOCKET_IFNAME HCCL_*_TIMEOUT "
    "HCCL_*_PORT_RANGE ASCEND_LOCAL_COMM_RES ASCEND_TRANSFER_TIMEOUT ASCEND_CONNECT_TIMEOUT "
    "ASCEND_BUFFER_POOL ASCEND_AGGREGATE_ENABLE ASCEND_TRANSPORT_PRINT "
    "ASCEND_ENABLE_USE_FABRIC_MEM ASCEND_GLOBAL_RESOURCE_CONFIG ASCEND_LAUNCH_BLOCKING "
    "ASCEND_GLOBAL_EVENT_ENABLE ASCEND_DOCKER_RUNTIME ASCEND_RUNTIME_OPTIONS "
    "ASCEND_RUNTIME_MOUNTS ASCEND_ALLOW_LINK HCCL_RDMA_* HCCL_SOCKET_FAMILY",
};

static bool counts(const Fingerprint *fingerprint, const char *name) {
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (environment_name_matches(name, left_out[i]))
            return false;
    if (fingerprint->mentions_failed || environment_name_matches(name, families))
        return true;
    return mentions_have_variable(&fingerprint->mentions, name);
}

void variables_add(Fingerprint *fingerprint, const Toolkit *toolkit) {
    Strings names = {0};
    environment_choose(fingerprint, counts, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *portable = toolkit_portable_path(toolkit, getenv(names.items[i]));
        fingerprint_add_text(fingerprint, names.items[i], portable);
        free(portable);
    }
    strings_free(&names);
}
