#ifndef CROUPIER_CLI_PROGRESS_H_
#define CROUPIER_CLI_PROGRESS_H_

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace croupier::cli {

// A progress bar. It is drawn on standard error if that is a terminal, and
// wiped at the end.
class Progress {
 public:
  ~Progress() { Wipe(); }

  void Show(std::string_view pass, double done) {
    const auto percent = static_cast<size_t>(done * 100);
    // 100% is never drawn, since the bar would then end its line.
    if (!terminal_ || percent >= 100 || (drawn_ && percent == bar_.current()))
      return;
    bar_.set_option(indicators::option::PrefixText(absl::StrCat(pass, " ")));
    bar_.set_progress(percent);
    drawn_ = true;
  }

  void Wipe() {
    if (std::exchange(drawn_, false)) std::cerr << "\r\033[K";
  }

 private:
  const bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool drawn_ = false;
  indicators::ProgressBar bar_{indicators::option::BarWidth(40),
                               indicators::option::ShowPercentage(true),
                               indicators::option::ShowElapsedTime(true),
                               indicators::option::Stream(std::cerr)};
};

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_PROGRESS_H_
