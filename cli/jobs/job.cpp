#include "cli/jobs/job.h"

#include "cli/common/console.h"
#include "cli/common/digest.h"
#include "cli/common/files.h"
#include "cli/common/time_trace.h"
#include "cli/jobs/anchors.h"
#include "cli/records/json.h"

#include <fmt/format.h>
#include <llvm/Support/TimeProfiler.h>

namespace cli {
namespace {

std::optional<backend::CompiledKernel> compile(const JobSpec &job, const backend::Options &options,
                                               ptx::Diagnostics &diagnostics) {
  if (job.kernel)
    return backend::compileKernel(*job.program, *job.kernel, *job.target, options, job.variables,
                                  diagnostics);
  if (auto code =
          backend::compileData(*job.program, *job.target, options, job.variables, diagnostics))
    return backend::CompiledKernel{.code = std::move(*code)};
  return std::nullopt;
}

/// The IR comes first, so that it is there even if code generation crashes.
llvm::Error saveTemporaries(const JobSpec &job, llvm::StringRef folder) {
  using backend::Output;
  for (auto [output, extension] :
       {std::pair(Output::LlvmIr, ".ll"), std::pair(Output::Assembly, ".s"),
        std::pair(Output::Object, ".o")}) {
    backend::Options options = job.options;
    options.output = output;
    options.dumpAfter.clear();
    ptx::Diagnostics repeated(job.program->module.sources);
    if (auto compiled = compile(job, options, repeated))
      if (llvm::Error error =
              writeFile(joinPath(folder, job.fileStem() + extension), compiled->code))
        return error;
  }
  return llvm::Error::success();
}

} // namespace

std::string JobSpec::fileStem() const {
  std::string name = kernel ? fileNameFrom(kernelName()) : "module-variables";
  if (kernel && name != kernelName())
    name += "-" + sha256(kernelName()).substr(0, 8);
  return fmt::format("{}.{}{}.{}", moduleName, name, options.launch.variantSuffix,
                     fileNameFrom(target->id()));
}

JobResult runJob(const JobSpec &job, const Settings &settings) {
  JobResult result;
  if (!settings.timeTraceFile.empty())
    startTimeTrace();
  if (!settings.temporariesFolder.empty())
    if (llvm::Error error = saveTemporaries(job, settings.temporariesFolder))
      return {.diagnostics = {generalError(llvm::toString(std::move(error)))}};

  ptx::Diagnostics diagnostics(job.program->module.sources);
  {
    llvm::TimeTraceScope scope(job.kernel ? "Compile kernel" : "Compile variables",
                               job.target->id() + " " + job.kernelName().str() +
                                   job.options.launch.variantSuffix);
    result.compiled = compile(job, job.options, diagnostics);
  }
  result.diagnostics = diagnostics.all();
  if (job.kernel && result.compiled)
    result.anchors = findAnchors(*job.program, *job.kernel, result.diagnostics);
  if (!settings.timeTraceFile.empty())
    result.timeTrace = finishTimeTrace();
  return result;
}

// One line of JSON, and then the code.

std::string JobResult::encode() const {
  llvm::json::Object head{{"diagnostics", diagnostics}, {"anchors", anchors}, {"trace", timeTrace}};
  if (compiled) {
    head["resources"] = compiled->resources;
    head["progress"] = jsonText(compiled->progressReason);
  }
  std::string bytes;
  llvm::raw_string_ostream(bytes) << llvm::json::Value(std::move(head)) << '\n'
                                  << (compiled ? llvm::StringRef(compiled->code) : "");
  return bytes;
}

std::optional<JobResult> JobResult::decode(llvm::StringRef bytes) {
  auto [line, code] = bytes.split('\n');
  std::optional<llvm::json::Value> head = llvm::expectedToOptional(llvm::json::parse(line));
  if (!head)
    return std::nullopt;
  llvm::json::Path::Root root;
  llvm::json::ObjectMapper in(*head, root);
  JobResult result;
  std::optional<backend::Resources> resources;
  std::string progressReason;
  if (!in || !in.map("diagnostics", result.diagnostics) || !in.map("anchors", result.anchors) ||
      !in.map("trace", result.timeTrace) || !in.map("resources", resources) ||
      !in.mapOptional("progress", progressReason))
    return std::nullopt;
  if (resources)
    result.compiled = {code.str(), *resources, std::move(progressReason)};
  return result;
}

} // namespace cli
