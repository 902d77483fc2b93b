# The common fields of the current tracepoint sample that its handler does not get as arguments.
package Perf::Trace::Context;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT = qw(common_pc common_flags common_lock_depth);
our %EXPORT_TAGS = (all => \@EXPORT);

# _field() is in modules.c.
sub common_pc { return _field('common_preempt_count') }
sub common_flags { return _field('common_flags') }
sub common_lock_depth { return _field('common_lock_depth') }

1;
