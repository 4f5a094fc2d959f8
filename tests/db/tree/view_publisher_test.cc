#include "db/tree/view_publisher.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

TEST(ViewPublishing, TheLastReaderToLeaveFreesAReplacedView) {
  ViewPublisher views;
  views.Publish({std::make_shared<ReadView>()});
  const std::weak_ptr<const ReadView> first = views.Current();
  {
    const ViewPublisher::Pin outer(views);
    const ViewPublisher::Pin inner(views);
    EXPECT_NE(&outer.slot(), &inner.slot());
    views.Publish({});
    EXPECT_FALSE(ViewPublisher::Pin(views));
    EXPECT_FALSE(first.expired());
  }
  EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace winnow::test
