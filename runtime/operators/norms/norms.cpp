// group_norm, instance_norm, batch_norm and their gradients.
#include "glue/norms.h"

#include "runtime/core/checks.h"
#include "runtime/core/chunks.h"
#include "runtime/operators/activations/list.h"
#include "runtime/planning/norms/norm.h"

namespace halokern {

using namespace detail;

namespace {

const std::optional<ConstTensorView> kAbsent;

NormActivation checked_activation(const Call& call, const Context& context, DType type,
                                  const std::string& name, const std::vector<double>& given) {
  const Activation* activation = find_activation(name);
  if (activation == nullptr && name != "none") {
    std::string names;
    for (const std::string_view each : choices::kActivation)
      names += concat(names.empty() ? "" : ", ", each);
    call.fail(ErrorCode::InvalidArgument, "activation must be one of ", names, ", got '", name,
              "'");
  }
  const int count = activation != nullptr ? activation->option_count : 0;
  if (std::ssize(given) > count) {
    call.fail(ErrorCode::InvalidArgument, "the activation ", name, " takes ", count,
              " options, got ", given.size());
  }
  if (activation == nullptr) return {"none", {}, nullptr, nullptr};

  OptionValues values = activation->defaults;
  std::copy(given.begin(), given.end(), values.begin());
  Options options;
  for (int i = 0; i < count; ++i) options.push_back({activation->option_names[i], values[i]});
  if (!given.empty()) {  // a call on nothing checks them
    const TensorView nothing(nullptr, type, {0});
    activation->forward(values, {}, nothing, nothing);
  }
  // Its tensors may lie in the scratch memory, of which it needs none.
  auto without_scratch = [&context] {
    Context own = context;
    own.scratch = {};
    return own;
  };
  return {activation->name, options,
          [=](const TensorView& x) { activation->forward(values, without_scratch(), x, x); },
          [=](const ConstTensorView& grad_output, const TensorView& x) {
            activation->backward(values, without_scratch(), grad_output, x, x);
          }};
}

void check_shape(const Call& call, const Operand& operand, const Dims& shape) {
  if (!operand || operand->shape() == shape) return;
  call.fail(ErrorCode::ShapeMismatch, operand.name, " must have the shape ", shape, ", got ",
            operand->shape());
}

// It may be float32 beside a 16-bit input.
void check_type_beside(const Call& call, const Operand& operand, const Operand& input) {
  if (operand && operand->dtype() != compute_type(input->dtype()))
    check_same_type(call, operand, input);
}

// Two tensors of one type, with a number for each channel.
void check_pair(const Call& call, const Operand& first, const Operand& second,
                const Operand& input) {
  for (const Operand& each : {first, second}) {
    check_type_beside(call, each, input);
    check_shape(call, each, {input->shape()[1]});
    if (each && std::abs(stride_along(*each.view, 0)) * each->shape()[0] > kMaxKernelIndex)
      call.fail(ErrorCode::LimitExceeded, each.name, " may span ", kMaxKernelIndex, " elements");
  }
  if (first) check_same_type(call, second, first);
}

// One call, with what the three kinds and both directions have in common.
class NormCall {
 public:
  template <class Options>
  NormCall(const char* name, const ConstTensorView& input, const Options& options,
           const Context& context)
      : call_(name, context, input.device()),
        norm_{{"input", input},
              {"weight", options.weight},
              {"bias", options.bias},
              {"residual", options.residual},
              {"running_mean", kAbsent},
              {"running_var", kAbsent},
              {},
              false,
              options.eps,
              0,
              {}} {
    check_alike(call_, norm_.input, {norm_.residual});
    if (input.rank() < 2) {
      call_.fail(ErrorCode::ShapeMismatch, "input must have the shape (N, C, spatial...), got ",
                 input.shape());
    }
    check_pair(call_, norm_.weight, norm_.bias, norm_.input);
    norm_.activation = checked_activation(call_, context, input.dtype(), options.activation,
                                          options.activation_options);
    if (Trace* trace = call_.trace()) {
      trace->input(input).word("activation", options.activation);
      trace->flag("residual", options.residual.has_value());
    }
    group_by(options);
  }

  void forward(const TensorView& output, const std::optional<TensorView>& statistics) {
    const Operand y("output", output), record("statistics", statistics);
    check_result(y, record);
    check_running_statistics();
    const Operand none("", kAbsent), &mean = norm_.running_mean, &variance = norm_.running_var;
    const bool updates = !norm_.is_frozen;
    check_overlap(call_,
                  {norm_.input, norm_.residual, norm_.weight, norm_.bias, updates ? none : mean,
                   updates ? none : variance},
                  {record, updates ? mean : none, updates ? variance : none}, /*in_place=*/false,
                  !call_.is_dry_run());
    call_.begin({norm_.input, norm_.residual, norm_.weight, norm_.bias, mean, variance},
                {y, record},
                /*in_place=*/true);
    run_norm(call_, norm_, y, record);
  }

  void backward(const ConstTensorView& grad_output, const ConstTensorView& statistics,
                const TensorView& grad_input, const std::optional<TensorView>& grad_weight,
                const std::optional<TensorView>& grad_bias,
                const std::optional<TensorView>& grad_residual) {
    const Operand g("grad_output", grad_output), record("statistics", statistics);
    const NormGradients of{{"grad_input", grad_input},
                           {"grad_weight", grad_weight},
                           {"grad_bias", grad_bias},
                           {"grad_residual", grad_residual}};
    check_result(g, record);
    check_alike(call_, norm_.input, {of.input, of.residual});
    check_pair(call_, of.weight, of.bias, norm_.input);
    for (const Operand& parameter : {norm_.weight, norm_.bias}) {
      if (parameter) check_alike(call_, parameter, {of.weight, of.bias});
    }
    if (of.residual && !norm_.residual)
      call_.fail(ErrorCode::InvalidArgument, "grad_residual needs the residual");
    call_.begin({g, record, norm_.input, norm_.residual, norm_.weight, norm_.bias},
                {of.input, of.weight, of.bias, of.residual}, /*in_place=*/false);
    run_norm_backward(call_, norm_, g, record, of);
  }

 private:
  int64_t channels() const { return norm_.input->shape()[1]; }

  void group_by(const GroupNormOptions& options) {
    if (options.num_groups < 1 || channels() % options.num_groups != 0) {
      call_.fail(ErrorCode::InvalidArgument, "num_groups must be positive and divide the ",
                 channels(), " channels, got ", options.num_groups);
    }
    norm_.grouping = {options.num_groups, false};
    if (Trace* trace = call_.trace()) trace->json("num_groups", concat(options.num_groups));
  }
  void group_by(const InstanceNormOptions& options) {
    group_by_channel(options, false, "use_input_stats", options.use_input_stats);
  }
  void group_by(const BatchNormOptions& options) {
    if (options.eps < 0)  // as in PyTorch, whose other norms take any
      call_.fail(ErrorCode::InvalidArgument, "eps must not be negative, got ", options.eps);
    group_by_channel(options, true, "training", options.training);
  }
  template <class Options>
  void group_by_channel(const Options& options, bool spans_the_batch, const char* flag,
                        bool is_set) {
    norm_.grouping = {channels(), spans_the_batch};
    norm_.running_mean = {"running_mean", options.running_mean};
    norm_.running_var = {"running_var", options.running_var};
    norm_.is_frozen = !is_set;
    norm_.momentum = options.momentum;
    const Dims& shape = norm_.input->shape();
    const int64_t groups = channels() * (spans_the_batch ? 1 : shape[0]);
    if (is_set && groups > 0 && norm_.input->element_count() == groups) {
      call_.fail(ErrorCode::ShapeMismatch, "with ", flag,
                 ", more than one element must share statistics, got the shape ", shape);
    }
    if (Trace* trace = call_.trace()) trace->flag(flag, is_set);
  }

  void check_running_statistics() const {
    const Operand &mean = norm_.running_mean, &variance = norm_.running_var;
    check_pair(call_, mean, variance, norm_.input);
    if (mean && variance) return;
    if (norm_.is_frozen) {
      call_.fail(ErrorCode::InvalidArgument,
                 "running_mean and running_var are needed unless the input's statistics are used");
    }
    if (mean || variance)
      call_.fail(ErrorCode::InvalidArgument, "give both running_mean and running_var, or neither");
  }

  // `result` is the output or its gradient.
  void check_result(const Operand& result, const Operand& statistics) const {
    check_same_shape(call_, result, norm_.input);
    (norm_.residual ? check_same_type : check_type_beside)(call_, result, norm_.input);
    if (!statistics) return;
    const auto [groups, spans_the_batch] = norm_.grouping;
    const Dims shape = spans_the_batch ? Dims{groups, 2} : Dims{norm_.input->shape()[0], groups, 2};
    check_shape(call_, statistics, shape);
    const DType type = compute_type(norm_.input->dtype());
    if (statistics->dtype() != type)
      call_.fail(ErrorCode::TypeMismatch, "statistics must be ", type, ", got ",
                 statistics->dtype());
    if (!has_strides(*statistics.view, contiguous_strides(shape)))
      call_.fail(ErrorCode::InvalidArgument, "statistics must be contiguous");
  }

  Call call_;
  Norm norm_;
};

}  // namespace

void group_norm(const ConstTensorView& input, const TensorView& output,
                const std::optional<TensorView>& statistics, const GroupNormOptions& options,
                const Context& context) {
  NormCall("group_norm", input, options, context).forward(output, statistics);
}

void group_norm_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                         const ConstTensorView& statistics, const TensorView& grad_input,
                         const std::optional<TensorView>& grad_weight,
                         const std::optional<TensorView>& grad_bias,
                         const std::optional<TensorView>& grad_residual,
                         const GroupNormOptions& options, const Context& context) {
  NormCall("group_norm_backward", input, options, context)
      .backward(grad_output, statistics, grad_input, grad_weight, grad_bias, grad_residual);
}

void instance_norm(const ConstTensorView& input, const TensorView& output,
                   const std::optional<TensorView>& statistics, const InstanceNormOptions& options,
                   const Context& context) {
  NormCall("instance_norm", input, options, context).forward(output, statistics);
}

void instance_norm_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                            const ConstTensorView& statistics, const TensorView& grad_input,
                            const std::optional<TensorView>& grad_weight,
                            const std::optional<TensorView>& grad_bias,
                            const std::optional<TensorView>& grad_residual,
                            const InstanceNormOptions& options, const Context& context) {
  NormCall("instance_norm_backward", input, options, context)
      .backward(grad_output, statistics, grad_input, grad_weight, grad_bias, grad_residual);
}

void batch_norm(const ConstTensorView& input, const TensorView& output,
                const std::optional<TensorView>& statistics, const BatchNormOptions& options,
                const Context& context) {
  NormCall("batch_norm", input, options, context).forward(output, statistics);
}

void batch_norm_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                         const ConstTensorView& statistics, const TensorView& grad_input,
                         const std::optional<TensorView>& grad_weight,
                         const std::optional<TensorView>& grad_bias,
                         const std::optional<TensorView>& grad_residual,
                         const BatchNormOptions& options, const Context& context) {
  NormCall("batch_norm_backward", input, options, context)
      .backward(grad_output, statistics, grad_input, grad_weight, grad_bias, grad_residual);
}

}  // namespace halokern
