// The only code that depends on one MPI. To build it for a site's own:
//
//     mpicc -O2 -shared -fPIC mpi_helper.c -o gpulink-mpi.so

#include "mpi_helper.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(GpulinkRequest), "a request must fit");

// Null in an MPI that cannot say.
// NOLINTNEXTLINE(readability-redundant-declaration): only some declare it, and none as weak
extern int MPIX_Query_cuda_support(void) __attribute__((weak));

/// Open MPI can be built for CUDA and then have it switched off, which its query may not show.
static int cuda_switched_off(int threads) {
  int index = 0;
  int count = 0;
  int value = 0;  // the variable is a bool or an int
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  // Open MPI 4 makes this the thread level of all MPI.
  if (MPI_T_init_thread(threads, &threads) != MPI_SUCCESS) return 0;
  const int known = MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
                    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS &&
                    MPI_T_cvar_read(handle, &value) == MPI_SUCCESS;
  if (handle != MPI_T_CVAR_HANDLE_NULL) MPI_T_cvar_handle_free(&handle);
  // No MPI_T_finalize: in Open MPI 4 it closes components, and the process ends with MPI anyway.
  return known && value == 0;
}

static int start(GpulinkWorld* world) {
  int threads = 0;
  int length = 0;
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  const int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threads);
  if (code != MPI_SUCCESS) return code;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world->size);
  MPI_Get_library_version(library, &length);
  snprintf(world->library, sizeof world->library, "%.*s", (int)strcspn(library, ",\n"), library);
  world->cuda_aware =
      MPIX_Query_cuda_support != NULL && MPIX_Query_cuda_support() && !cuda_switched_off(threads);
  return MPI_SUCCESS;
}

static int start_send(const void* data, int bytes, int to, int tag, GpulinkRequest* request) {
  return MPI_Isend(data, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, (MPI_Request*)request);
}

static int start_receive(void* data, int bytes, int from, int tag, GpulinkRequest* request) {
  return MPI_Irecv(data, bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, (MPI_Request*)request);
}

static int test(GpulinkRequest* request, int* done) {
  return MPI_Test((MPI_Request*)request, done, MPI_STATUS_IGNORE);
}

static int probe(int tag, int* from, int* bytes) {
  int waiting = 0;
  MPI_Status status;
  const int code = MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &waiting, &status);
  *from = -1;
  if (code != MPI_SUCCESS || !waiting) return code;
  *from = status.MPI_SOURCE;
  return MPI_Get_count(&status, MPI_BYTE, bytes);
}

static int describe(int code, char* text) {
  int length = 0;
  char whole[MPI_MAX_ERROR_STRING] = "";
  const int outcome = MPI_Error_string(code, whole, &length);
  snprintf(text, gpulink_mpi_text_size, "%.*s", (int)strcspn(whole, "\n"), whole);
  return outcome;
}

static int finish(void) {
#ifdef MPICH_VERSION
  // Over UCX's TCP, a rank that finishes first stops answering the others, which then hang. So no rank may
  // answer another's closing message before it has sent its own.
  const struct timespec quiet = {.tv_nsec = 100000000};
  MPI_Barrier(MPI_COMM_WORLD);
  nanosleep(&quiet, NULL);
#endif
  return MPI_Finalize();
}

static int abort_job(int status) {
  return MPI_Abort(MPI_COMM_WORLD, status);
}

const GpulinkMpi GPULINK_MPI_SYMBOL = {start, start_send, start_receive, test,
                                       probe, describe,   finish,        abort_job};

static int publish(const char* key, const char* text) {
  return MPI_Publish_name(key, MPI_INFO_NULL, text);
}

static int look_up(const char* key, char* text) {
  char whole[MPI_MAX_PORT_NAME] = "";
  const int code = MPI_Lookup_name(key, MPI_INFO_NULL, whole);
  snprintf(text, gpulink_mpi_text_size, "%.*s", gpulink_mpi_text_size - 1, whole);
  return code;
}

const GpulinkMpiNames GPULINK_MPI_NAMES_SYMBOL = {publish, look_up};
