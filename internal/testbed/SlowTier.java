import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.server.log.remote.storage.LocalTieredStorage;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/** Stands in for an object store: Kafka's own test tier, in which every read takes 100 ms. */
public final class SlowTier implements RemoteStorageManager {
  private final RemoteStorageManager disk = new LocalTieredStorage();

  private static void delay() throws RemoteStorageException {
    try {
      Thread.sleep(100);
    } catch (InterruptedException cancelled) {
      throw new RemoteStorageException(cancelled);
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {
    disk.configure(settings);
  }

  @Override
  public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
      RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
    return disk.copyLogSegmentData(segment, data);
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
    delay();
    return disk.fetchLogSegment(segment, start);
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end) throws RemoteStorageException {
    delay();
    return disk.fetchLogSegment(segment, start, end);
  }

  @Override
  public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
    delay();
    return disk.fetchIndex(segment, type);
  }

  @Override
  public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) throws RemoteStorageException {
    disk.deleteLogSegmentData(segment);
  }

  @Override
  public void close() throws IOException {
    disk.close();
  }
}
